#pragma once

#include <functional>
#include <optional>

#include "generators/program/draft.h"

// Putting a part of a program inside the language's own forms: branches, loops, functions, data and effects.
namespace irvet {

/// Emits bindings into the draft, and gives the tensors that it computed for others to read.
using Body = std::function<Vars()>;

/// One of the forms that the swarm uses, if it uses any.
std::optional<Feature> draw_form(Draft& draft);

/// Emits the body inside a form, and gives what comes out. Every loop and recursion ends. It may be refused.
Vars enclose(Draft& draft, Feature form, const Body& body);

/// A bool tensor of one element: a constant, an input, or computed from a value or a shape in scope.
Var draw_condition(Draft& draft);

/// A value of the state's type that is computed from the body's results, or else from the state.
Var next_state(Draft& draft, Var state, const Vars& results);

/// Makes the body a function of the module, and calls it once or twice. Its results may have any type.
Vars enclose_in_call(Draft& draft, const Body& body);
/// The same, or a recursive function whose step is the body.
Vars enclose_in_function(Draft& draft, const Body& body);
/// Makes the body a lambda, which may be recursive, or a closure, and applies it.
Vars enclose_in_closure(Draft& draft, const Body& body);

/// Places one of the language's own forms.
Vars place_form(Draft& draft, std::string_view form, Vars operands, Attrs attrs = {}, std::vector<Block> blocks = {});

}  // namespace irvet
