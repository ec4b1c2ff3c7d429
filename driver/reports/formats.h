#pragma once

#include <string>
#include <string_view>

#include "driver/reports/record.h"

// A run in the formats that CI systems and browsers read. Whatever came from a model or a pass stays text in each.
// They may be published, so they quote nothing of a given model.
namespace irvet {

/// One test case for each pass, which fails if a new finding or a problem is about it.
std::string junit_report(const RunRecord& record);
/// SARIF 2.1.0, as GitHub's code scanning reads it. A result that has no file of its own is placed in the out folder.
std::string sarif_report(const RunRecord& record, const std::string& out_folder);
std::string markdown_report(const RunRecord& record);
/// One file that needs no other. Graphs are drawn if Graphviz's `dot` is installed.
std::string html_report(const RunRecord& record);

/// How each of irvet's pages begins, up to its title.
std::string_view html_head();

/// As the text of an element or the value of an attribute, in XML or HTML.
std::string xml_text(std::string_view text);

}  // namespace irvet
