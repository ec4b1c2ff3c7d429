#pragma once

#include <map>
#include <string>

#include "driver/catalog.h"

namespace irvet {

inline constexpr const char* kRequirementsFile = "requirements-irvet.txt";

/// What a CI service needs to run the gate of the current folder, as this machine would.
struct WorkflowFiles {
  /// By their paths from the current folder.
  std::map<std::string, std::string> files;
  /// What is left for the user to do.
  Strings steps;
};

struct WorkflowRequest {
  bool for_github = false;
  bool for_gitlab = false;
  /// Those that the gate tests.
  Strings passes;
  /// The gate's folder of reports.
  std::string reports;
};

/// A requirements file that is there already is the user's, and is not among them. Throws InputError.
WorkflowFiles workflow_files(const WorkflowRequest& request, Catalog& catalog);

}  // namespace irvet
