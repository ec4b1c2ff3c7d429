#include "driver/c_api/irvet.h"

#include <algorithm>
#include <cstdio>
#include <memory>
#include <new>
#include <system_error>

#include "driver/c_api/boundary.h"
#include "driver/catalog.h"
#include "driver/files/model.h"
#include "passes/blame.h"
#include "verifier/eval/evaluate.h"
#include "verifier/tensor/workspace.h"

struct irvet_module : irvet::UncheckedModel {};

namespace irvet {
namespace {

static_assert(IRVET_BOOL == static_cast<int>(DType::Bool) && IRVET_F64 == static_cast<int>(DType::F64));

/// Fixed in size, so that running out of memory can be reported.
thread_local char last_error[2048];
thread_local irvet_hooks hooks;

class StatusError : public Error {
 public:
  StatusError(irvet_status code, const std::string& message) : Error(message), status(code) {}
  irvet_status status;
};

irvet_status fail(irvet_status status, const char* message) {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  if (hooks.log != nullptr) hooks.log(IRVET_LOG_ERROR, last_error, hooks.user);
  if (status == IRVET_ASSERTION_FAILED && hooks.abort != nullptr) hooks.abort(last_error, hooks.user);
  return status;
}

template <class T>
T* given(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw StatusError(IRVET_BAD_ARGUMENT, fmt::format("{} is null", name));
  return pointer;
}

Module valid_program(const irvet_module* module) {
  if (given(module, "the module")->error) throw StatusError(IRVET_INVALID_PROGRAM, to_text(*module->error));
  try {
    return checked(module->program);
  } catch (const InputError& fault) {
    throw StatusError(IRVET_INVALID_PROGRAM, fault.what());
  }
}

Tensor copy_in(const irvet_tensor& view) {
  if (view.dtype < IRVET_BOOL || view.dtype > IRVET_F64) throw InputError("an input has no such dtype");
  const auto dtype = static_cast<DType>(view.dtype);
  const Sizes shape = view.rank == 0 ? Sizes() : Sizes(given(view.shape, "an input's shape"), view.shape + view.rank);
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; }))
    throw InputError("an input has a negative size");
  const auto count = static_cast<size_t>(element_count(shape));
  if (count > current_workspace().max_tensor_bytes) throw OutOfMemory("an input has {} elements", count);
  const char* data = count == 0 ? "" : static_cast<const char*>(given(view.data, "an input's data"));
  return Tensor::from_bytes(dtype, shape, {data, count * bit_width(dtype) / 8});
}

/// Owns what the views point into. It is not in the workspace, so it may outlive the hooks.
struct Results : irvet_results {
  explicit Results(const std::vector<Tensor>& values) : irvet_results{} {
    for (const Tensor& value : values) {
      if (kPacked.contains(value.dtype())) throw Unsupported("the C API has no dtype {}", to_text(value.dtype()));
      storage.emplace_back(value.shape(), value.to_bytes());
    }
    for (size_t i = 0; i < values.size(); ++i) {
      const auto& [shape, bytes] = storage[i];
      views.push_back({static_cast<irvet_dtype>(values[i].dtype()), shape.size(), shape.data(), bytes.data()});
    }
    count = views.size();
    tensors = views.data();
  }

  std::vector<std::pair<Sizes, std::string>> storage;
  std::vector<irvet_tensor> views;
};

irvet_status status_of(EvalStatus status) {
  switch (status) {
    case EvalStatus::OutOfMemory:
      return IRVET_OUT_OF_MEMORY;
    case EvalStatus::OutOfFuel:
      return IRVET_OUT_OF_FUEL;
    case EvalStatus::Unsupported:
      return IRVET_UNSUPPORTED;
    default:
      return IRVET_RUN_FAILED;
  }
}

std::unique_ptr<Results> run(const Module& program, std::span<const irvet_tensor* const> views) {
  const WorkspaceScope scope({hooks.allocate, hooks.release, hooks.user});
  Inputs inputs;
  for (const irvet_tensor* view : views)
    inputs.push_back(view != nullptr ? std::optional(copy_in(*view)) : std::nullopt);

  const Evaluation evaluation = evaluate(program, inputs);
  for (const Effect& effect : evaluation.effects) {
    if (hooks.log != nullptr)
      hooks.log(IRVET_LOG_DEBUG, (effect.label + ": " + to_text(effect.value)).c_str(), hooks.user);
  }
  if (!evaluation.done()) throw StatusError(status_of(evaluation.status), evaluation.message);
  return std::make_unique<Results>(evaluation.tensors());
}

/// Where a function puts what it makes. It is null unless the function succeeds.
template <class T>
T*& cleared(T** place) {
  return *given(place, "the place for the result") = nullptr;
}

}  // namespace

irvet_status call_from_c(irvet_status bad_input, const std::function<void()>& body) noexcept {
  last_error[0] = '\0';
  try {
    body();
    return IRVET_OK;
  } catch (const StatusError& error) {
    return fail(error.status, error.what());
  } catch (const InputError& error) {
    return fail(bad_input, error.what());
  } catch (const Unsupported& error) {
    return fail(IRVET_UNSUPPORTED, error.what());
  } catch (const PipelineFailure& error) {
    return fail(IRVET_CONTRACT_BROKEN, error.what());
  } catch (const PassFailure& error) {
    return fail(IRVET_PASS_CRASHED, error.what());
  } catch (const OutOfMemory& error) {
    return fail(IRVET_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    return fail(IRVET_OUT_OF_MEMORY, "out of memory");
  } catch (const std::system_error& error) {
    return fail(bad_input, error.what());
  } catch (const std::exception& error) {
    return fail(IRVET_ASSERTION_FAILED, error.what());
  } catch (...) {
    return fail(IRVET_ASSERTION_FAILED, "an exception of an unknown type");
  }
}

}  // namespace irvet

using namespace irvet;

const char* irvet_last_error(void) { return last_error; }

irvet_status irvet_set_hooks(const irvet_hooks* new_hooks) {
  return call_from_c(IRVET_BAD_ARGUMENT, [&] {
    const irvet_hooks wanted = new_hooks != nullptr ? *new_hooks : irvet_hooks{};
    if ((wanted.allocate == nullptr) != (wanted.release == nullptr))
      throw InputError("give both allocate and release, or neither");
    hooks = wanted;
  });
}

irvet_status irvet_load(const char* path, irvet_module** module) {
  return call_from_c(IRVET_UNREADABLE, [&] {
    irvet_module*& place = cleared(module);
    place = new irvet_module{load_unchecked_model(given(path, "the path"))};
  });
}

irvet_status irvet_parse(const char* text, irvet_module** module) {
  return call_from_c(IRVET_UNREADABLE, [&] {
    irvet_module*& place = cleared(module);
    place = new irvet_module{{parse_case_file(given(text, "the text"), "<text>", /*check=*/false).test_case.program}};
  });
}

void irvet_module_free(irvet_module* module) { delete module; }

irvet_status irvet_check(const irvet_module* module) {
  return call_from_c(IRVET_INVALID_PROGRAM, [&] { valid_program(module); });
}

irvet_status irvet_transform(const irvet_module* module, const char* passes, irvet_module** result) {
  return call_from_c(IRVET_BAD_ARGUMENT, [&] {
    irvet_module*& place = cleared(result);
    Catalog catalog;
    const PassPtr pipeline = sequential("pipeline", catalog.find(catalog.pipeline(given(passes, "the pipeline"))));
    place = new irvet_module{{(*pipeline)(valid_program(module))}};
  });
}

irvet_status irvet_save(const irvet_module* module, const char* path) {
  return call_from_c(IRVET_BAD_ARGUMENT, [&] { save_model(given(path, "the path"), valid_program(module)); });
}

irvet_status irvet_evaluate(const irvet_module* module, const irvet_tensor* const* inputs, size_t input_count,
                            irvet_results** results) {
  return call_from_c(IRVET_BAD_ARGUMENT, [&] {
    irvet_results*& place = cleared(results);
    if (input_count > 0) given(inputs, "the list of inputs");
    place = run(valid_program(module), {inputs, input_count}).release();
  });
}

void irvet_results_free(irvet_results* results) { delete static_cast<Results*>(results); }
