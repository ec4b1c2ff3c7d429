import toy_family

IRVET_FAMILY = toy_family.IRVET_FAMILY


def as_pass(function):
    return function


def follow_abs(toy, second):
    for index, (name, operator, *operands) in reversed(list(enumerate(toy["steps"]))):
        if operator == "Abs":
            toy["steps"][index : index + 1] = [[name + "_inner", "Abs", *operands], [name, second, name + "_inner"]]
    return toy


def drop_first_step(toy):
    del toy["steps"][:1]
    return toy
