#include <algorithm>

#include "driver/reports/formats.h"
#include "driver/reports/summary.h"

namespace irvet {
namespace {

struct TestCase {
  std::string name;
  /// Each with its type, its message and its text.
  std::vector<std::array<std::string, 3>> failures;
  std::string skipped;
  std::string output;
};

std::vector<TestCase> test_cases(const RunRecord& record) {
  std::vector<TestCase> cases;
  const auto named = [&](const std::string& pass) -> TestCase& {
    const std::string name = pass.empty() ? "(no pass)" : pass;
    const auto found = std::ranges::find(cases, name, &TestCase::name);
    return found != cases.end() ? *found : cases.emplace_back(TestCase{name});
  };
  for (const PassTally& pass : record.result.passes) {
    named(pass.name).output = fmt::format("{} runs, {} changed\n", pass.runs, pass.changed);
    if (!pass.has_fired() && findings_of(record.result, pass.name) == 0)
      named(pass.name).skipped = "it never changed a program";
  }
  for (const Finding& finding : record.result.findings) {
    TestCase& test = named(finding.key.passes.empty() ? "" : finding.key.passes.back());
    if (finding.standing == Standing::New) {
      test.failures.push_back(
          {finding.property, headline_of(finding), full_report(finding, finding.path, record.seed)});
    } else {
      test.output +=
          fmt::format("{}: {}\n", finding.standing == Standing::Known ? "known" : "on the base too", finding.id());
    }
  }
  for (const Problem& problem : all_problems(record))
    named(problem.pass).failures.push_back({problem.kind, problem.detail, to_text(problem)});
  return cases;
}

}  // namespace

std::string xml_text(std::string_view text) {
  std::string characters = valid_utf8(text);
  // XML has no U+FFFE or U+FFFF, not even as references. U+FFFD takes their place.
  for (const std::string_view banned : {"\xEF\xBF\xBE", "\xEF\xBF\xBF"}) {
    for (size_t at = characters.find(banned); at != std::string::npos; at = characters.find(banned, at))
      characters.replace(at, banned.size(), "\xEF\xBF\xBD");
  }
  std::string escaped;
  for (const char c : characters) {
    const bool is_control = static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t';
    const bool is_markup = std::string_view("&<>\"'").find(c) != std::string::npos;
    escaped += is_markup ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, is_control ? ' ' : c);
  }
  return escaped;
}

std::string junit_report(const RunRecord& record) {
  const std::vector<TestCase> cases = test_cases(record);
  std::string body;
  int failed = 0;
  int skipped = 0;
  for (const TestCase& test : cases) {
    body += fmt::format("<testcase classname=\"irvet\" name=\"{}\">\n", xml_text(test.name));
    if (!test.failures.empty()) {
      // Most readers show only a test's first failure.
      std::string text;
      for (const auto& failure : test.failures) text += failure[2] + "\n";
      body += fmt::format("<failure type=\"{}\" message=\"{}\">{}</failure>\n", xml_text(test.failures[0][0]),
                          xml_text(test.failures[0][1]), xml_text(text));
      ++failed;
    } else if (!test.skipped.empty()) {
      body += fmt::format("<skipped message=\"{}\"/>\n", test.skipped);
      ++skipped;
    }
    body += fmt::format("<system-out>{}</system-out>\n</testcase>\n", xml_text(test.output));
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "<testsuite name=\"irvet\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\" time=\"{:.3f}\">\n"
      "<properties><property name=\"seed\" value=\"{}\"/></properties>\n{}</testsuite>\n</testsuites>\n",
      cases.size(), failed, skipped, record.result.seconds, record.seed, body);
}

}  // namespace irvet
