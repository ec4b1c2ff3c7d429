/* irvet's C API, in C99: load, check, transform and evaluate programs. docs/c-api.md is its manual.
 * No exception crosses it. A call that fails returns a status, sets the thread's last error and gives nothing back. */
#ifndef IRVET_C_API_H
#define IRVET_C_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum irvet_category {
  IRVET_CATEGORY_OK = 0,
  IRVET_CATEGORY_USAGE = 1,   /* The call is wrong. */
  IRVET_CATEGORY_PROGRAM = 2, /* The program is. */
  IRVET_CATEGORY_PASS = 3,    /* A pass or a pipeline is. */
  IRVET_CATEGORY_RUN = 4,     /* A run did not end with results. */
  IRVET_CATEGORY_RESOURCE = 5,
  IRVET_CATEGORY_INTERNAL = 6 /* irvet is at fault. */
} irvet_category;

/* Bits 15 to 8 are the category. */
typedef enum irvet_status {
  IRVET_OK = 0,
  IRVET_BAD_ARGUMENT = 0x100, /* A null pointer, an unknown name, or inputs that do not fit. */
  IRVET_UNREADABLE = 0x200,   /* A file that is missing, or text or bytes that are not a program. */
  IRVET_INVALID_PROGRAM = 0x201,
  IRVET_UNSUPPORTED = 0x202,
  IRVET_CONTRACT_BROKEN = 0x300,
  IRVET_PASS_CRASHED = 0x301,
  IRVET_RUN_FAILED = 0x400,
  IRVET_OUT_OF_FUEL = 0x401,
  IRVET_OUT_OF_MEMORY = 0x500,
  IRVET_ASSERTION_FAILED = 0x600
} irvet_status;

#define IRVET_CATEGORY_OF(status) ((irvet_category)((status) >> 8))

/* Why this thread's latest call failed, or "" if it did not. It lasts until the thread's next call. */
const char* irvet_last_error(void);

typedef enum irvet_log_level { IRVET_LOG_ERROR = 0, IRVET_LOG_DEBUG = 1 } irvet_log_level;

/* Any hook may be null. None may throw or jump out. */
typedef struct irvet_hooks {
  /* The evaluator's workspace: both or neither. `allocate` returns null, or memory aligned as malloc's. */
  void* (*allocate)(size_t bytes, void* user);
  void (*release)(void* memory, void* user);
  /* Each error, and each `debug` that runs. */
  void (*log)(irvet_log_level level, const char* message, void* user);
  /* An assertion of irvet's own has failed. If the hook returns, the call returns IRVET_ASSERTION_FAILED. */
  void (*abort)(const char* message, void* user);
  void* user;
} irvet_hooks;

/* Sets the hooks of the calling thread. Null removes them. */
irvet_status irvet_set_hooks(const irvet_hooks* hooks);

/* A program. It never changes, so threads may share one. */
typedef struct irvet_module irvet_module;

/* These two load a program without checking it. The path is a MODEL that needs no Python; see docs/c-api.md. */
irvet_status irvet_load(const char* path, irvet_module** module);
irvet_status irvet_parse(const char* text, irvet_module** module);
void irvet_module_free(irvet_module* module);

/* IRVET_OK if it is well-formed and well-typed. The calls below check that too. */
irvet_status irvet_check(const irvet_module* module);

/* Runs a comma-separated pipeline with its contracts checked. */
irvet_status irvet_transform(const irvet_module* module, const char* passes, irvet_module** result);

/* Writes a native family's file if the path has its ending, and the text form otherwise. */
irvet_status irvet_save(const irvet_module* module, const char* path);

typedef enum irvet_dtype {
  IRVET_BOOL,
  IRVET_I8,
  IRVET_I16,
  IRVET_I32,
  IRVET_I64,
  IRVET_U8,
  IRVET_U16,
  IRVET_U32,
  IRVET_U64,
  IRVET_F16,
  IRVET_BF16,
  IRVET_F32,
  IRVET_F64
} irvet_dtype;

/* A view of a dense row-major tensor, with elements of the dtype's own width. A bool takes one byte. */
typedef struct irvet_tensor {
  irvet_dtype dtype;
  size_t rank;
  const int64_t* shape;
  const void* data;
} irvet_tensor;

/* The results of a run, with tuples and data flattened to their tensors. */
typedef struct irvet_results {
  size_t count;
  const irvet_tensor* tensors;
} irvet_results;

/* Runs main on one input for each parameter. An input that is null, or past the last, takes its parameter's default.
 * The workspace is all released when the call returns, whether or not it fails. */
irvet_status irvet_evaluate(const irvet_module* module, const irvet_tensor* const* inputs, size_t input_count,
                            irvet_results** results);
void irvet_results_free(irvet_results* results);

#ifdef __cplusplus
}
#endif

#endif
