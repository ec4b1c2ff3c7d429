#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <onnx/onnx_pb.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "families/onnx/onnx.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/equality.h"
#include "verifier/support/files.h"
#include "verifier/support/mapped_file.h"
#include "verifier/support/random.h"
#include "verifier/tensor/workspace.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

std::string noise(size_t size) {
  Random random(size);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random.between(0, 255));
  return bytes;
}

TEST(StoredTensor, IsTheTensorOfItsBytesAndWidensOnlyForLanes) {
  constexpr int64_t kCount = 5000;
  for (const DType dtype : kAllDTypes) {
    for (const size_t misalignment : {0, 1}) {
      const size_t size = kCount * bit_width(dtype) / 8;
      const Bytes bytes = Bytes(noise(size + 1)).part(misalignment, size);
      const Tensor wide = Tensor::from_bytes(dtype, {kCount}, bytes);
      const Tensor stored = Tensor::stored(dtype, {kCount}, bytes);
      {
        const WorkspaceScope no_memory(limited_workspace(0));
        EXPECT_EQ(stored, wide) << to_text(dtype);
        EXPECT_EQ(stored.hash(), wide.hash());
        EXPECT_EQ(stored.to_ints(), wide.to_ints());
        EXPECT_EQ(stored.to_bytes(), bytes.view());
      }
      EXPECT_FALSE(stored.widened().is_stored());
      EXPECT_EQ(stored.widened(), wide);
    }
  }
}

TEST(StoredTensor, DiffersByItsLastElement) {
  std::string bytes(10'000, '\0');
  const Tensor zeros = Tensor::constant(DType::F16, {5000}, bytes);
  bytes.back() = '\x80';
  const Tensor other = Tensor::constant(DType::F16, {5000}, bytes);
  EXPECT_TRUE(std::signbit(other.as_double(4999)));
  EXPECT_NE(zeros, other);
  EXPECT_NE(zeros.digest(), other.digest());
  EXPECT_EQ(zeros.digest(), zeros.widened().digest());
}

class MappedWeights : public testing::Test {
 protected:
  static constexpr int64_t kCount = 300'000;

  void TearDown() override { fs::remove_all(root_); }

  /// Its result is its one initializer.
  static onnx::ModelProto model_of(const std::function<void(onnx::TensorProto&)>& fill) {
    onnx::ModelProto model;
    model.set_ir_version(8);
    model.add_opset_import()->set_version(18);
    model.mutable_graph()->add_output()->set_name("w");
    onnx::TensorProto& tensor = *model.mutable_graph()->add_initializer();
    tensor.set_name("w");
    tensor.set_data_type(onnx::TensorProto::FLOAT);
    tensor.add_dims(kCount);
    fill(tensor);
    return model;
  }

  static std::string referring_to(const std::string& location) {
    return model_of([&](onnx::TensorProto& tensor) {
             tensor.set_data_location(onnx::TensorProto::EXTERNAL);
             tensor.add_external_data()->set_key("location");
             tensor.mutable_external_data(0)->set_value(location);
           })
        .SerializeAsString();
  }

  static const Tensor& weight(const Module& module) { return module.main().body.bindings.at(0).attr<Tensor>("value"); }

  Module load_inline() {
    write_file(path_, model_of([&](auto& tensor) { tensor.set_raw_data(twos_.to_bytes()); }).SerializeAsString());
    return checked(import_onnx(map_file(path_)).module);
  }

  const Tensor twos_ = Tensor::filled(DType::F32, {kCount}, 2);
  std::string root_ = testing::TempDir() + "irvet-weights-" + std::to_string(getpid());
  std::string path_ = root_ + "/m.onnx";
};

TEST_F(MappedWeights, LieInTheModelsOwnBytes) {
  const auto raw = [&](onnx::TensorProto& tensor) { tensor.set_raw_data(twos_.to_bytes()); };
  const auto typed = [&](onnx::TensorProto& tensor) { tensor.mutable_float_data()->Resize(kCount, 2); };
  for (const onnx::ModelProto& model : {model_of(raw), model_of(typed)}) {
    const Bytes bytes = model.SerializeAsString();
    const OnnxImport imported = import_onnx(bytes);
    const char* elements = weight(imported.module).bytes().view().data();
    EXPECT_TRUE(elements > bytes.view().data() && elements < bytes.view().data() + bytes.size());
    EXPECT_EQ(weight(imported.module), twos_);
    EXPECT_EQ(imported.spelling.typed_data, !model.graph().initializer(0).has_raw_data());
    EXPECT_THROW(import_onnx(bytes.part(0, bytes.size() / 2)), InputError);
  }
}

TEST_F(MappedWeights, MustFitTheirDims) {
  const auto halved = [&](onnx::TensorProto& tensor) { tensor.set_raw_data(std::string(kCount * 2, 'x')); };
  EXPECT_EQ(import_onnx(model_of(halved).SerializeAsString()).error.value().label, "onnx.tensor");
}

TEST_F(MappedWeights, MayBeLinkedAsInHuggingFacesCache) {
  write_file(root_ + "/blobs/abc", twos_.to_bytes());
  for (const char* folder : {"/snapshots/1/onnx", "/elsewhere/1/onnx"}) {
    fs::create_directories(root_ + folder);
    fs::create_symlink("../../../blobs/abc", root_ + folder + "/w.bin");
  }
  EXPECT_EQ(weight(import_onnx(referring_to("w.bin"), root_ + "/snapshots/1/onnx").module), twos_);
  EXPECT_THROW(import_onnx(referring_to("w.bin"), root_ + "/elsewhere/1/onnx"), InputError);
  EXPECT_THROW(import_onnx(referring_to("../../../blobs/abc"), root_ + "/snapshots/1/onnx"), InputError);
}

TEST_F(MappedWeights, ThatAreCutShortAreReportedAndDoNotCrash) {
  const Module module = load_inline();
  EXPECT_NO_THROW(require_mapped_files_unchanged());
  fs::resize_file(path_, 10);
  EXPECT_TRUE(evaluate(module, {}).tensors().at(0) != twos_);
  EXPECT_THAT(require_mapped_files_unchanged, testing::ThrowsMessage<InputError>(testing::HasSubstr("m.onnx")));
  EXPECT_THROW(write_file(root_ + "/out.onnx", onnx_bytes(module)), InputError);
  EXPECT_FALSE(fs::exists(root_ + "/out.onnx"));
}

TEST_F(MappedWeights, OutliveOurOwnWriteToTheirFile) {
  const Module module = load_inline();
  fs::create_symlink(path_, root_ + "/link.onnx");
  write_file(root_ + "/link.onnx", "new");
  EXPECT_EQ(read_file(path_), "new");
  EXPECT_EQ(weight(module), twos_);
  EXPECT_NO_THROW(require_mapped_files_unchanged());
}

}  // namespace
}  // namespace irvet
