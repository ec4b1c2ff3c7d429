import tvm
from tvm import relax

OPERATORS = {"Abs": relax.op.abs, "Neg": relax.op.negative}


def as_pass(function):
    return tvm.transform.module_pass(lambda module, context: function(module), 0, function.__name__)


def follow_abs(module, second):
    @relax.expr_functor.mutator
    class Replacer(relax.PyExprMutator):
        def visit_call_(self, call):
            call = self.visit_expr_post_order(call)
            if getattr(call.op, "name", "") != "relax.abs":
                return call
            return OPERATORS[second](call)

    module["main"] = Replacer(module).visit_expr(module["main"])
    return module


def drop_first_step(module):
    main = module["main"]
    blocks = [type(block)(list(block.bindings)[index == 0 :]) for index, block in enumerate(main.body.blocks)]
    module["main"] = relax.Function(main.params, relax.SeqExpr(blocks, main.body.body), main.ret_ty, attrs=main.attrs)
    return module
