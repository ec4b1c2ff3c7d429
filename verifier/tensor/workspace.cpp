#include "verifier/tensor/workspace.h"

#include <utility>

namespace irvet {
namespace {

Workspace& innermost_workspace() {
  thread_local Workspace workspace;
  return workspace;
}

}  // namespace

const Workspace& current_workspace() { return innermost_workspace(); }

WorkspaceScope::WorkspaceScope(const Workspace& workspace) : outer_(std::exchange(innermost_workspace(), workspace)) {}

WorkspaceScope::~WorkspaceScope() { innermost_workspace() = outer_; }

}  // namespace irvet
