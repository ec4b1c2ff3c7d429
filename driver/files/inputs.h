#pragma once

#include <string>
#include <vector>

#include "driver/catalog.h"

// Tensors that users give. They are matched to main's parameters by name, else by position, and every fault is an
// InputError that names the file.
namespace irvet {

/// The sets of inputs at a path: an `.npz`, `.npy` or `.pb` file, a folder of `.npy` or `.pb` files, or a folder of
/// `.npz` files or of `test_data_set_N`.
std::vector<Inputs> load_inputs(const std::string& path, const Module& program, Catalog& catalog);

/// Every `test_data_set_N` of a folder, in order.
std::vector<Inputs> load_data_sets(const std::string& folder, const Module& program);

/// A folder's `PREFIX_N.pb`, in order: one for each of these types, which may be containers.
Values load_values(const std::string& folder, const std::string& prefix, const Types& types);

}  // namespace irvet
