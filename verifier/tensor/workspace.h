#pragma once

#include <cstddef>

#include "verifier/support/error.h"

namespace irvet {

/// A tensor would pass the memory limit, or the allocator refused it. Nothing was allocated.
class OutOfMemory : public Error {
  using Error::Error;
};

/// Where the elements of tensors come from. A tensor remembers how to free itself, so it may outlive the scope.
struct Workspace {
  /// Null for the system's allocator. Returns null on failure, else memory aligned as malloc's.
  void* (*allocate)(size_t bytes, void* user) = nullptr;
  void (*release)(void* memory, void* user) = nullptr;
  void* user = nullptr;
  /// The largest single tensor.
  size_t max_tensor_bytes = size_t{4} << 30;
};

/// The workspace of this thread's innermost scope, or the default.
const Workspace& current_workspace();

/// The current workspace, with no tensor larger than this.
Workspace limited_workspace(size_t max_tensor_bytes);

/// While it lives, this thread's new tensors use the workspace.
class WorkspaceScope {
 public:
  explicit WorkspaceScope(const Workspace& workspace);
  ~WorkspaceScope();
  WorkspaceScope(const WorkspaceScope&) = delete;
  WorkspaceScope& operator=(const WorkspaceScope&) = delete;

 private:
  Workspace outer_;
};

}  // namespace irvet
