// Control flow, on a stack of our own, so that neither recursion nor loops use the machine's.
#include <algorithm>
#include <memory>
#include <unordered_map>
#include <utility>

#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/numerics/movement.h"
#include "verifier/ops/checks.h"
#include "verifier/ops/kernel_call.h"
#include "verifier/ops/op.h"
#include "verifier/tensor/workspace.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

class OutOfFuel : public Error {
  using Error::Error;
};

struct LoopState {
  int64_t iteration = 0;
  int64_t count = INT64_MAX;
  /// For each scanned result, its value in each iteration.
  std::vector<std::vector<Array>> scans;
};

/// A block that is running.
struct Activation {
  const Block* block = nullptr;
  /// The binding that is running, or is next.
  size_t position = 0;
  std::unique_ptr<LoopState> loop;

  bool finished() const { return position == block->bindings.size(); }
  const Binding& binding() const { return block->bindings[position]; }
};

struct Frame {
  const Function* function = nullptr;
  Values values;
  /// The function's or lambda's own block, then those nested in it.
  std::vector<Activation> blocks;
  /// For the entry's frame, by variable: a tensor that is made a value when it is first read, and the position in the
  /// body after which it is dead. Together they keep a large model's weights from all being live at once.
  std::vector<const Tensor*> deferred;
  std::vector<size_t> last_use;
};

class Interpreter {
 public:
  Interpreter(const Module& module, const EvalOptions& options, Evaluation& evaluation)
      : module_(module), options_(options), math_(options.arithmetic), evaluation_(evaluation) {}

  void run(const Inputs& inputs) {
    enter_main(inputs);
    while (!frames_.empty()) {
      if (++evaluation_.steps > options_.fuel) throw OutOfFuel("it did not end within {} steps", options_.fuel);
      if (top().finished()) {
        leave_block();
      } else {
        step(top().binding());
      }
    }
  }

  /// Such as `Add %3: `.
  std::string place() const {
    if (frames_.empty() || frames_.back().blocks.empty() || frames_.back().blocks.back().finished()) return "";
    const Binding& binding = frames_.back().blocks.back().binding();
    if (binding.results.empty()) return binding.name() + ": ";
    return fmt::format("{} {}: ", binding.name(), printed_names(*frames_.back().function)[binding.result().id]);
  }

 private:
  Frame& frame() { return frames_.back(); }
  Activation& top() { return frame().blocks.back(); }

  void enter_main(const Inputs& inputs) {
    const Function& main = module_.main();
    for (size_t i = 0; i < main.body.params.size(); ++i) {
      const Type& type = main.type(main.body.params[i]);
      if (!type.is_tensor() && (!type.is_container() || i >= options_.containers.size()))
        throw Unsupported("irvet cannot give an input of type {}", type);
    }
    sizes_ = bind_sizes(main, inputs);
    push_frame(main, main.body);
    const bool watched = options_.on_step || options_.on_debug;
    if (!watched) plan_lifetimes(main);
    for (size_t i = 0; i < main.body.params.size(); ++i) {
      const Var param = main.body.params[i];
      if (main.type(param).is_container()) {
        frame().values[param.id] = as_leaves(options_.containers[i]);
      } else {
        define_leaf(param, i < inputs.size() && inputs[i] ? *inputs[i] : *main.vars[param.id].default_value);
      }
    }
  }

  Value as_leaves(const Value& given) const {
    if (given.kind() == ValueKind::Tensor) return constant(given.array().mid);
    Values items;
    for (const Value& item : given.fields()) items.push_back(constant(item.array().mid));
    return Value::data(given.constructor(), std::move(items));
  }

  void plan_lifetimes(const Function& main) {
    Frame& entry = frame();
    entry.deferred.resize(main.vars.size());
    entry.last_use.resize(main.vars.size());
    for (size_t position = 0; position < main.body.bindings.size(); ++position) {
      for_each_use(main.body.bindings[position], [&](Var var) { entry.last_use[var.id] = position; });
    }
    for (const Var result : main.body.results) entry.last_use[result.id] = SIZE_MAX;
  }

  void define_leaf(Var var, const Tensor& tensor) {
    if (frame().deferred.empty()) {
      define(var, math_.leaf(tensor));
    } else {
      frame().deferred[var.id] = &tensor;
    }
  }

  void define(Var var, Array array) {
    if (options_.on_value) options_.on_value(*frame().function, var, array);
    frame().values[var.id] = Value(std::move(array));
  }

  const Value& read(Var var) {
    const Value& value = frame().values[var.id];
    if (value.kind() == ValueKind::None) {
      ensure(!frame().deferred.empty() && frame().deferred[var.id] != nullptr, "a variable that is read has a value");
      define(var, math_.leaf(*frame().deferred[var.id]));
    }
    return value;
  }

  Values read(std::span<const Var> vars) {
    Values values;
    values.reserve(vars.size());
    for (const Var var : vars) values.push_back(var ? read(var) : Value());
    return values;
  }

  void bind(const Vars& vars, Values values) {
    ensure(vars.size() == values.size(), "each variable gets one value");
    for (size_t i = 0; i < vars.size(); ++i) frame().values[vars[i].id] = std::move(values[i]);
  }

  /// Moves past the running binding, whose results are bound.
  void advance() {
    Frame& current = frame();
    const size_t position = top().position;
    if (current.blocks.size() == 1 && !current.last_use.empty()) {
      for_each_use(top().binding(), [&](Var var) {
        if (current.last_use[var.id] == position) current.values[var.id] = {};
      });
    }
    ++top().position;
  }

  void complete(Values results) {
    bind(top().binding().results, std::move(results));
    advance();
  }

  Pause pause() {
    Pause pause{*frame().function, top().binding()};
    for (const Frame& each : frames_)
      pause.stack.push_back({each.function, &each.blocks.back().binding(), &each.values});
    return pause;
  }

  void step(const Binding& binding) {
    if (options_.on_step) options_.on_step(pause());
    switch (binding.kind()) {
      case OpKind::Tensor:
        if (binding.op->traits.draws && run_stand_in(binding)) return;
        return run_kernel(binding);
      case OpKind::Container:
        return complete({binding.op->container_kernel(binding, read(binding.operands), math_)});
      case OpKind::Const:
        define_leaf(binding.result(), binding.attr<Tensor>("value"));
        return advance();
      case OpKind::Debug:
        return run_debug(binding);
      case OpKind::Tuple:
        return complete({Value::tuple(read(binding.operands))});
      case OpKind::Project:
        return complete({read(binding.operands[0]).fields().at(binding.attr<int64_t>("index"))});
      case OpKind::Construct:
        return complete({Value::data(binding.attr<std::string>("constructor"), read(binding.operands))});
      case OpKind::Let:
        return enter_block(binding.blocks[0], {});
      case OpKind::If:
        return enter_block(binding.blocks[scalar_of(read(binding.operands[0])) != 0 ? 0 : 1], {});
      case OpKind::Match:
        return enter_case(binding);
      case OpKind::Loop:
        return start_loop(binding);
      case OpKind::Lambda:
        return complete({Value::closure({frame().function, &binding}, read(captures(binding)))});
      case OpKind::Closure:
        return complete({Value::closure({&callee(binding)}, read(binding.operands))});
      case OpKind::Call:
        return call(Value::closure({&callee(binding)}, {}), read(binding.operands));
      case OpKind::Apply:
        return call(read(binding.operands[0]), read(std::span(binding.operands).subspan(1)));
      case OpKind::Opaque:
        if (run_stand_in(binding)) return;
        throw Unsupported("irvet does not model {}", binding.attr<std::string>("name"));
    }
  }

  void run_kernel(const Binding& binding) {
    operands_.clear();
    for (const Var operand : binding.operands) operands_.push_back(operand ? &read(operand).array() : nullptr);
    std::vector<Array> results = evaluate_op(binding, operands_, math_);
    for (size_t i = 0; i < results.size(); ++i) define(binding.results[i], std::move(results[i]));
    advance();
  }

  bool run_stand_in(const Binding& binding) {
    if (!options_.stand_in) return false;
    std::optional<Values> results = options_.stand_in(*frame().function, binding, read(binding.operands));
    if (results) complete(std::move(*results));
    return results.has_value();
  }

  void run_debug(const Binding& binding) {
    const Value value = read(binding.operands[0]);
    evaluation_.effects.push_back({binding.attr<std::string>("label"), value});
    if (options_.on_debug) {
      options_.on_debug({pause(), find_definitions(*frame().function)[binding.operands[0].id], value});
    }
    complete({value});
  }

  static void require_one_element(const Value& value) {
    if (value.array().size() != 1) throw RunError("expected one element, but got {}", value.array().size());
  }

  static int64_t scalar_of(const Value& value) {
    require_one_element(value);
    return decided_value(value.array()).as_int(0);
  }

  void enter_block(const Block& block, Values arguments, std::unique_ptr<LoopState> loop = nullptr) {
    if (options_.on_block) options_.on_block(block);
    bind(block.params, std::move(arguments));
    frame().blocks.push_back({&block, 0, std::move(loop)});
  }

  void enter_case(const Binding& binding) {
    const Value subject = read(binding.operands[0]);
    const auto& cases = binding.attr<Strings>("cases");
    const auto found =
        std::ranges::find_if(cases, [&](const auto& name) { return name == subject.constructor() || name == "_"; });
    ensure(found != cases.end(), "a match covers every constructor");
    enter_block(binding.blocks[found - cases.begin()], *found == "_" ? Values() : subject.fields());
  }

  void leave_block() {
    Values results = read(top().block->results);
    std::unique_ptr<LoopState> loop = std::move(top().loop);
    // A debugger should not see variables that are out of scope.
    if (options_.on_step || options_.on_debug)
      for_each_definition(*top().block, [&](Var var) { frame().values[var.id] = {}; });
    frame().blocks.pop_back();
    if (frame().blocks.empty()) frames_.pop_back();

    if (frames_.empty()) {
      evaluation_.results = std::move(results);
    } else if (loop) {
      end_iteration(std::move(loop), std::move(results));
    } else {
      complete(std::move(results));
    }
  }

  void start_loop(const Binding& binding) {
    auto loop = std::make_unique<LoopState>();
    if (binding.operands[0]) loop->count = scalar_of(read(binding.operands[0]));
    Values state = read(std::span(binding.operands).subspan(2));
    loop->scans.resize(binding.results.size() - state.size());
    state.insert(state.begin(),
                 binding.operands[1] ? read(binding.operands[1]) : constant(Tensor::scalar(DType::Bool, 1)));
    iterate(std::move(loop), std::move(state));
  }

  Value constant(const Tensor& tensor) const { return Value(math_.leaf(tensor)); }

  void end_iteration(std::unique_ptr<LoopState> loop, Values results) {
    const size_t first_scan = results.size() - loop->scans.size();
    for (size_t i = 0; i < loop->scans.size(); ++i) loop->scans[i].push_back(results[first_scan + i].array());
    results.resize(first_scan);
    ++loop->iteration;
    iterate(std::move(loop), std::move(results));
  }

  /// The state is the condition, then the carried values.
  void iterate(std::unique_ptr<LoopState> loop, Values state) {
    const Binding& binding = top().binding();
    // A condition is a scalar even where the count has ended the loop.
    require_one_element(state.front());
    bool goes_on = loop->iteration < loop->count;
    if (goes_on && scalar_of(state.front()) == 0) {
      // With no condition operand ONNX's text ignores the block's, and ONNX Runtime obeys it.
      if (!binding.operands[1] && math_.is_bounded()) throw Undecided("runtimes differ on whether this loop ends here");
      goes_on = !binding.operands[1];
    }
    if (goes_on) {
      state.insert(state.begin(), constant(Tensor::list({loop->iteration}).reshaped({})));
      return enter_block(binding.blocks[0], std::move(state), std::move(loop));
    }
    state.erase(state.begin());
    for (std::vector<Array>& scan : loop->scans) {
      state.push_back(scan.empty() ? empty_scan(binding.results[state.size()]) : stack(scan));
    }
    complete(std::move(state));
  }

  static Value stack(std::vector<Array>& items) {
    const Sizes item_shape = items.front().shape();
    Sizes shape = item_shape;
    shape.insert(shape.begin(), 1);
    for (Array& item : items) {
      if (item.shape() != item_shape) throw RunError("a stacked value changes its shape between iterations");
      item = reshape(item, shape);
    }
    return Value(concat(items, 0));
  }

  /// With no iteration to show the shape of an item, only the types can.
  Value empty_scan(Var result) {
    const Type type = frame().function->type(result).substitute(sizes_);
    if (!type.is_tensor()) throw Unsupported("a loop that never runs needs a typed program");
    Sizes shape{0};
    // ONNX Runtime makes a named size 0 here.
    bool known = type.has_rank();
    for (int64_t axis = 1; axis < type.rank(); ++axis) {
      known &= frame().function->type(result).dim(axis).is_constant();
      shape.push_back(type.dim(axis).is_constant() ? type.dim(axis).value() : 0);
    }
    if (!known && math_.is_bounded()) throw Undecided("the loop never runs, so the shape of what it stacks is open");
    return constant(Tensor::filled(type.dtype(), shape, 0));
  }

  const Function& callee(const Binding& binding) const {
    return *module_.find_function(binding.attr<std::string>("callee"));
  }

  const Vars& captures(const Binding& lambda) {
    const auto [entry, is_new] = captures_.try_emplace(&lambda);
    if (is_new) {
      entry->second = free_vars(lambda.blocks[0]);
      std::erase(entry->second, lambda.result());
    }
    return entry->second;
  }

  /// Whether the frame has nothing left to do but to give the running binding's results.
  bool in_tail_position() {
    return std::ranges::all_of(frame().blocks, [](const Activation& activation) {
      return !activation.loop && activation.position + 1 == activation.block->bindings.size() &&
             activation.block->results == activation.binding().results;
    });
  }

  void push_frame(const Function& function, const Block& block) {
    if (frames_.size() >= options_.max_call_depth)
      throw OutOfFuel("calls nest more than {} deep", options_.max_call_depth);
    frames_.push_back({&function, Values(function.vars.size())});
    frame().blocks.push_back({&block});
  }

  /// The closure is taken by value, since a tail call ends the frame that holds it.
  void call(Value closure, Values arguments) {
    const auto [function, lambda] = closure.code();
    if (in_tail_position()) frames_.pop_back();
    push_frame(*function, lambda != nullptr ? lambda->blocks[0] : function->body);
    if (lambda != nullptr) {
      bind(captures(*lambda), closure.fields());
      bind(lambda->results, {closure});
    } else {
      arguments.insert(arguments.begin(), closure.fields().begin(), closure.fields().end());
    }
    bind(top().block->params, std::move(arguments));
  }

  const Module& module_;
  const EvalOptions& options_;
  const Arithmetic math_;
  Evaluation& evaluation_;
  SizeMap sizes_;
  std::vector<Frame> frames_;
  std::vector<const Array*> operands_;
  std::unordered_map<const Binding*, Vars> captures_;
};

}  // namespace

Evaluation evaluate(const Module& module, const Inputs& inputs, const EvalOptions& options) {
  Evaluation evaluation;
  Interpreter interpreter(module, options, evaluation);
  const auto stop = [&](EvalStatus status, const std::string& reason) {
    evaluation.status = status;
    evaluation.message = interpreter.place() + reason;
  };
  try {
    interpreter.run(inputs);
  } catch (const TypeError& error) {
    stop(EvalStatus::Failed, fmt::format("{} [{}]", error.what(), error.label()));
  } catch (const RunError& error) {
    stop(EvalStatus::Failed, error.what());
  } catch (const Undecided& error) {
    stop(EvalStatus::Undecided, error.what());
  } catch (const OutOfFuel& error) {
    stop(EvalStatus::OutOfFuel, error.what());
  } catch (const OutOfMemory& error) {
    stop(EvalStatus::OutOfMemory, error.what());
  } catch (const Unsupported& error) {
    stop(EvalStatus::Unsupported, error.what());
  }
  return evaluation;
}

}  // namespace irvet
