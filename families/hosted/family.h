#pragma once

#include <memory>
#include <string>

#include "families/family.h"

// A family whose programs live in a Python worker. python/irvet/families/hosted.py is the other side.
//
// Saving such a program can cost more than a whole case, so a source is a recipe: `program` and the program as JSON, or
// `saved` and a file of the family's, and then the passes that have run, all ended by zero bytes. The worker keeps the
// programs of the last few recipes, and can make any other again.
namespace irvet {

std::unique_ptr<Family> hosted_family(FamilyInfo info, Language language = {});

/// A program of a family that was lifted and saved outside a worker. Throws Unsupported if the text is of no use.
Module hosted_program(const std::string& family, const std::string& text, std::string_view file);

/// The program that these passes make of an earlier one, from the texts that the worker has lifted it to.
Module hosted_result(const Source& earlier, const Strings& passes, const WorkerReply& lifted, const OpRegistry& ops);

}  // namespace irvet
