#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "generators/case.h"
#include "generators/inputs.h"
#include "generators/roles.h"
#include "generators/shrink/order.h"

namespace irvet {

/// A binding of the case being shrunk. The pointers are into that case; a sketch finds its own copy by the indices.
struct Site {
  size_t function_index = 0;
  /// Its place among the function's bindings at any depth, in the order of `for_each_binding`.
  size_t index = 0;
  const Function* function = nullptr;
  const Binding* binding = nullptr;
  bool in_main = false;
  /// It is in main's own body, not in a nested block.
  bool at_top = false;
};

/// A tensor that is given rather than computed: a parameter of main, or a constant.
struct Leaf {
  size_t function_index = 0;
  Var var;
  Type type;
  Role role;
  bool is_param = false;
  /// Its value in the first run.
  std::optional<Tensor> value;
};

/// The case being shrunk, with what its edits need to know.
class Original {
 public:
  /// `runs` is what `runs()` would find, if that is known.
  explicit Original(Case failing, std::optional<bool> runs = std::nullopt);

  const Case& test_case() const { return case_; }
  const CaseSize& size() const { return size_; }
  const Function& main() const { return case_.program.main(); }
  size_t main_index() const { return main_index_; }
  /// Every binding but the constants.
  const std::vector<Site>& sites() const { return sites_; }
  const std::vector<Leaf>& leaves() const { return leaves_; }
  /// How often the variable is read. 1 for a variable that an edit has added.
  int uses(size_t function_index, Var var) const;
  const Role& role(size_t function_index, Var var) const { return roles_[function_index][var.id]; }
  /// Whether each of its runs ends well, so that a candidate's must too.
  bool runs() const;

  /// For each variable, what it holds in each run, or once if there are no runs. Where the evaluator cannot tell, as
  /// behind an opaque node, that is some value of its type. Nothing if not even the type is known.
  std::optional<std::vector<std::vector<Tensor>>> recorded(const Site& site, const Vars& vars) const;

 private:
  void add_function(size_t index);

  Case case_;
  CaseSize size_;
  size_t main_index_ = 0;
  std::vector<Site> sites_;
  std::vector<Leaf> leaves_;
  std::vector<std::vector<int>> uses_;
  std::vector<std::vector<Role>> roles_;
  mutable std::optional<bool> runs_;
};

/// A copy of the original to edit. Variables keep their ids, and types may go stale.
class Sketch {
 public:
  explicit Sketch(const Original& original);

  Strings pipeline;
  Spelling spelling;
  /// For each run, the inputs by parameter.
  std::vector<std::map<Var, Tensor>> runs;
  /// Whether functions that nothing called before the edits stay.
  bool keeps_uncalled_functions = true;

  const Original& original() const { return *original_; }
  /// Asking for any part of the program counts as editing it, which drops its source.
  Function& function(size_t index);
  Function& main() { return function(original_->main_index()); }
  /// The block that holds the binding, and its position there. It is valid until bindings are added or removed.
  std::pair<Block*, size_t> locate(const Site& site);
  Binding& binding(const Site& site);
  /// Not yet typed.
  Module module();
  void set_module(const Module& module);

  void replace_uses(size_t function_index, Var from, Var to);
  /// Makes a variable of main a parameter, with a value for each run.
  void add_input(Var var, const std::vector<Tensor>& values);
  /// Binds a variable to a constant at the start of its function.
  void add_constant(size_t function_index, Var var, Tensor value);
  /// Maps a leaf's values, in every run and its default too. A parameter's type stays.
  void map_leaf(const Leaf& leaf, const std::function<Tensor(const Tensor&)>& map);

  /// The valid, typed case, without what the edits left unread. Nothing if they broke it.
  std::optional<Case> settle();

 private:
  void start_editing();
  void sweep();

  const Original* original_;
  /// Empty until the program is edited.
  std::vector<Function> functions_;
  std::vector<DataType> data_types_;
};

/// Whether the candidate's runs end well, if the original's do. This costs more than all other checks of it.
bool still_runs(const Original& original, const Case& candidate);

/// One way to make the case smaller. It says whether it applies.
using Edit = std::function<bool(Sketch&)>;
using Edits = std::vector<Edit>;

}  // namespace irvet
