/* Loads, checks, transforms and evaluates a program from C. */
#include <stdio.h>
#include <stdlib.h>

#include "driver/c_api/irvet.h"

static const char* const kProgram =
    "func @main(%x: f32[3]) {\n"
    "  %a = Relu %x\n"
    "  %b = Relu %x\n"
    "  %sum = Add %a, %b\n"
    "  return %sum\n"
    "}\n";

static void require(irvet_status status) {
  if (status == IRVET_OK) return;
  fprintf(stderr, "failed with 0x%x: %s\n", (unsigned)status, irvet_last_error());
  exit(1);
}

int main(void) {
  const int64_t shape[] = {3};
  const float data[] = {-1.0F, 0.5F, 2.0F};
  const irvet_tensor x = {IRVET_F32, 1, shape, data};
  const irvet_tensor* const inputs[] = {&x};
  irvet_module* module = NULL;
  irvet_module* optimized = NULL;
  irvet_results* results = NULL;

  require(irvet_parse(kProgram, &module));
  require(irvet_check(module));
  require(irvet_transform(module, "cse,dce", &optimized));
  require(irvet_evaluate(optimized, inputs, 1, &results));

  const float* sum = results->tensors[0].data;
  printf("%g %g %g\n", sum[0], sum[1], sum[2]);
  const int as_expected = sum[0] == 0 && sum[1] == 1 && sum[2] == 4;

  irvet_results_free(results);
  irvet_module_free(optimized);
  irvet_module_free(module);
  return as_expected ? 0 : 1;
}
