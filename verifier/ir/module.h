#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "verifier/ir/attrs.h"
#include "verifier/ir/type.h"

// The IR. Nothing here enforces well-formedness or types: catching their breach is verifier/check's job.
namespace irvet {

struct Op;
struct Block;

/// A variable: an index into its function's table. The default is an optional operand that is left out.
struct Var {
  static constexpr uint32_t kNone = UINT32_MAX;
  uint32_t id = kNone;

  explicit operator bool() const { return id != kNone; }
  auto operator<=>(const Var&) const = default;
};
using Vars = std::vector<Var>;

/// What a binding is. All tensor operators are `Tensor`; the rest are the language's own, and docs/ir.md has their
/// forms.
enum class OpKind : uint8_t {
  Tensor,
  Container,  ///< An operator of ONNX's that makes or reads a sequence or an optional value.
  Const,      ///< `const`: attribute `value`.
  Debug,      ///< `debug x`: gives x, and is an effect. Attribute `label`.
  Tuple,      ///< `tuple fields...`
  Project,    ///< `project t`: attribute `index`.
  Let,        ///< `let`: one block with no parameters, run at once. It is a nested expression.
  If,         ///< `if condition`: two blocks with no parameters. The condition is a bool tensor of one element.
  Loop,       ///< `loop count?, condition?, carried...`, as ONNX's: one block from (i64 iteration, bool condition,
              ///< carried...) to (condition, carried..., scanned...). Gives the carried values, then the stacked scans.
  Call,       ///< `call arguments...`: attribute `callee`, a function of the module.
  Lambda,     ///< `lambda`: one block, which captures what is in scope. Gives a function value, which its own block
              ///< may use if the variable's type is stated.
  Closure,    ///< `closure captured...`: attribute `callee`, with its first parameters bound.
  Apply,      ///< `apply function, arguments...`
  Construct,  ///< `construct fields...`: attribute `constructor`.
  Match,      ///< `match x`: attribute `cases` names a constructor, or `_` for the rest, for each block.
              ///< A block's parameters are the fields.
  Opaque,     ///< `opaque operands...`: a foreign operator. Attributes `name`, `domain`, and `node`, its own encoding.
              ///< Its results have their stated types. A random one names its distribution in `draws`.
};

/// `results = op operands, attrs { blocks }`.
struct Binding {
  const Op* op = nullptr;
  Vars operands;
  Attrs attrs;
  Vars results;
  std::vector<Block> blocks;

  OpKind kind() const;
  const std::string& name() const;
  /// Whether the operator has this name.
  bool is(std::string_view name) const;

  /// None for an optional operand that is left out, or is past the last one.
  Var operand(size_t index) const { return index < operands.size() ? operands[index] : Var{}; }
  Var result() const { return results.front(); }

  /// The attribute as stated, else its default, else null.
  const Attr* find_attr(std::string_view name) const;
  /// An attribute that is stated or has a default.
  template <class T>
  const T& attr(std::string_view name) const {
    return std::get<T>(present_attr(name));
  }
  /// For an attribute whose default depends on the operands.
  template <class T>
  T attr_or(std::string_view name, T fallback) const {
    const Attr* found = find_attr(name);
    return found ? std::get<T>(*found) : std::move(fallback);
  }

 private:
  const Attr& present_attr(std::string_view name) const;
};

/// Bindings in order, then results. A block sees the variables that are in scope around it.
struct Block {
  Vars params;
  std::vector<Binding> bindings;
  Vars results;
};

struct VarInfo {
  /// As stated, or as `infer_types` left it. It may be None or stale, except for a parameter of a function or lambda.
  Type type;
  /// A hint for people and for export. It may be empty or repeated.
  std::string name;
  /// Of a parameter that callers may leave out. It is not a constant.
  std::shared_ptr<const Tensor> default_value;
};

struct Function {
  std::string name = "main";
  /// Every variable of the body, at any depth. Entries that nothing binds are harmless.
  std::vector<VarInfo> vars;
  Block body;
  /// The stated result types. They may be left empty unless the function is recursive.
  Types result_types;
  /// The names by which users know the results, or empty. They are part of the interface.
  Strings result_names;

  Var new_var(Type type = {}, std::string var_name = {});
  const Type& type(Var var) const { return vars[var.id].type; }
  /// With None for an operand that is left out.
  Types types(const Vars& of) const;
};

struct Constructor {
  std::string name;
  Types fields;
};

/// An algebraic data type. Constructor names are unique in the module.
struct DataType {
  std::string name;
  std::vector<Constructor> constructors;
};

/// What an importer keeps of a foreign model beside the program. A model is a set of files.
struct Source {
  /// Such as `onnx`.
  std::string format;
  /// The exact bytes that the module was lifted from.
  Bytes bytes;
  /// The files that those refer to, by the names that they use.
  std::map<std::string, Bytes> files;
  /// The types that the bytes state for main's results, which callers read. Empty if the format states none.
  Types stated_results;
  /// By the name of a value, that of the node which makes it, where the format names nodes.
  std::map<std::string, std::string> node_names;

  /// Of all the files.
  size_t size() const;
  bool same_files(const Source& other) const { return bytes == other.bytes && files == other.files; }
};

/// A set of functions and data types: immutable, and cheap to copy. The function `main` is the entry, and the named
/// sizes of its parameters are in scope everywhere.
class Module {
 public:
  using FunctionPtr = std::shared_ptr<const Function>;

  Module();
  explicit Module(Function main);
  Module(std::vector<FunctionPtr> functions, std::vector<DataType> data_types);

  const std::vector<FunctionPtr>& functions() const { return contents_->functions; }
  const std::vector<DataType>& data_types() const { return contents_->data_types; }
  const Function* find_function(std::string_view name) const;
  /// Throws InputError if there is none.
  const Function& main() const;
  const DataType* find_data_type(std::string_view name) const;
  /// The data type that has the constructor and the constructor itself, or nulls.
  std::pair<const DataType*, const Constructor*> find_constructor(std::string_view name) const;

  /// With the function added, or put in place of its namesake.
  Module with_function(Function function) const;
  Module with_functions(std::vector<FunctionPtr> functions) const;

  /// The foreign model that this module is, or null. Any edit drops it, so a model that no built-in pass has touched
  /// reaches a foreign one byte for byte.
  const Source* source() const { return source_.get(); }
  Module with_source(std::shared_ptr<const Source> source) const;
  const std::shared_ptr<const Source>& shared_source() const { return source_; }

  /// Whether the two are copies of one value: the cheapest proof that a pass changed nothing.
  bool is_copy_of(const Module& other) const { return contents_ == other.contents_; }

 private:
  struct Contents {
    std::vector<FunctionPtr> functions;
    std::vector<DataType> data_types;
    /// In the order of their names, if there are many.
    std::vector<const Function*> sorted;
  };
  std::shared_ptr<const Contents> contents_;
  std::shared_ptr<const Source> source_;
};

}  // namespace irvet
