#include "verifier/tensor/workspace.h"

#include <algorithm>

#include <utility>

namespace irvet {
namespace {

Workspace& innermost_workspace() {
  thread_local Workspace workspace;
  return workspace;
}

}  // namespace

const Workspace& current_workspace() { return innermost_workspace(); }

Workspace limited_workspace(size_t max_tensor_bytes) {
  Workspace limited = current_workspace();
  limited.max_tensor_bytes = std::min(limited.max_tensor_bytes, max_tensor_bytes);
  return limited;
}

WorkspaceScope::WorkspaceScope(const Workspace& workspace) : outer_(std::exchange(innermost_workspace(), workspace)) {}

WorkspaceScope::~WorkspaceScope() { innermost_workspace() = outer_; }

}  // namespace irvet
