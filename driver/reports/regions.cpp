#include "driver/reports/regions.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "driver/files/case_file.h"
#include "driver/findings/report.h"
#include "driver/reports/formats.h"
#include "properties/values/anchors.h"
#include "verifier/support/files.h"
#include "verifier/support/strings.h"
#include "verifier/text/lexer.h"

namespace irvet {
namespace {

std::vector<RegionError> largest_errors(const Measurements& measured, size_t count) {
  std::vector<RegionError> regions = measured.regions;
  std::ranges::stable_sort(regions, std::greater(), &RegionError::error);
  regions.resize(std::min(regions.size(), count));
  return regions;
}

/// Regions along the model from left to right, and errors on a scale of powers of ten.
class ErrorPlot {
 public:
  explicit ErrorPlot(const std::vector<RegionError>& regions) : regions_(regions) {
    double least = 1;
    double most = 1e-30;
    for (const RegionError& region : regions) {
      for (const double share : {region.error, region.bound}) {
        if (share > 0) least = std::min(least, share);
        most = std::max(most, share);
      }
    }
    top_ = static_cast<int>(std::ceil(std::log10(std::max(most, least))));
    bottom_ = std::min(top_ - 1, static_cast<int>(std::floor(std::log10(least))));
  }

  std::string svg() const {
    std::string svg = fmt::format(
        "<svg viewBox=\"0 0 {} {}\" role=img aria-label=\"The error of each region beside its bound\" font-size=13>\n",
        kLeft + kWidth + kMargin, kHeight + 3 * kMargin);
    for (int power = bottom_; power <= top_; ++power) {
      svg += fmt::format(
          "<path d=\"M{0} {1:.1f}h{2}\" stroke=\"#e3e7ed\"/><text x={3} y={1:.1f} dy=4 text-anchor=end>1e{4}</text>\n",
          kLeft, height_of(std::pow(10.0, power)), kWidth, kLeft - 6, power);
    }
    for (size_t i = 0; i < regions_.size(); ++i) svg += mark(i);
    return svg +
           fmt::format("<text x={} y={} text-anchor=middle>{} regions, from the inputs to the results</text></svg>\n",
                       kLeft + kWidth / 2, kHeight + 3 * kMargin - 6, regions_.size());
  }

 private:
  static constexpr int kLeft = 56;
  static constexpr int kWidth = 960;
  static constexpr int kHeight = 300;
  static constexpr int kMargin = 16;

  double height_of(double share) const {
    const double power = std::clamp<double>(std::log10(share), bottom_, top_);
    return kMargin + kHeight * (top_ - power) / (top_ - bottom_);
  }

  std::string mark(size_t index) const {
    const RegionError& region = regions_[index];
    const double step = kWidth / static_cast<double>(regions_.size());
    const double x = kLeft + step * (static_cast<double>(index) + 0.5);
    const double width = std::clamp(0.8 * step, 1.0, 24.0);
    const std::string overflow =
        region.overflows
            ? fmt::format("<path d=\"M{:.1f} {}v{}\" stroke=\"#d97706\" stroke-width=3 />", x, kMargin, kHeight)
            : "";
    return fmt::format(
        "<g><title>{} {}: error {:.2g}, bound {:.2g}{}</title>{}<path d=\"M{:.1f} {:.1f}h{:.1f}\" stroke=\"#5b6675\" "
        "stroke-width=2 /><circle cx={:.1f} cy={:.1f} r={} fill=\"{}\"/></g>\n",
        xml_text(region.op), xml_text(region.value), region.error, region.bound, region.overflows ? ", overflows" : "",
        overflow, x - width / 2, height_of(region.bound), width, x, height_of(region.error), region.fails ? 6 : 3,
        region.fails ? "#c2271a" : "#1d4ed8");
  }

  const std::vector<RegionError>& regions_;
  int top_ = 0;
  int bottom_ = 0;
};

}  // namespace

std::string drift_text(const Measurements& measured) {
  constexpr size_t kShownResults = 4;
  std::vector<Drift> drifts = measured.drift;
  std::erase_if(drifts, [](const Drift& drift) { return drift.largest == 0; });
  std::ranges::stable_sort(drifts, std::greater(), &Drift::relative);
  std::string text;
  for (const Drift& drift : std::span(drifts).first(std::min(drifts.size(), kShownResults))) {
    text += fmt::format("  drift: {} moves by {:.2g} of its size, and an element by up to {:.2g}\n",
                        word_or_quoted(drift.result), drift.relative, drift.largest);
  }
  if (drifts.size() > kShownResults)
    text += fmt::format("  drift: {} more results move less\n", drifts.size() - kShownResults);
  for (const RegionError& region : measured.regions) {
    if (region.overflows) text += fmt::format("  overflow: first at {} {}\n", region.op, word_or_quoted(region.value));
  }
  for (const RegionError& region : largest_errors(measured, measured.regions.size() > 1 ? 3 : 0)) {
    text += fmt::format("  error: {:.2g} of {:.2g} allowed, at {} {}\n", region.error, region.bound,
                        word_or_quoted(region.op), word_or_quoted(region.value));
  }
  return text;
}

void add_regions(Json& json, const PairJudgement& pair) {
  if (pair.judgement.violated()) json["where"] = Json::array();
  for (const FailingRegion& region : pair.judgement.violated() ? pair.judgement.where : std::vector<FailingRegion>()) {
    json["where"].push_back({{"nodes", region.nodes},
                             {"values", region.values},
                             {"operators", region.operators},
                             {"weights", region.weights},
                             {"detail", region.detail}});
  }
  json["drift"] = json["regions"] = Json::array();
  for (const Drift& drift : pair.covered.measured.drift)
    json["drift"].push_back({{"result", drift.result}, {"largest", drift.largest}, {"relative", drift.relative}});
  for (const RegionError& region : pair.covered.measured.regions) {
    json["regions"].push_back({{"value", region.value},
                               {"operator", region.op},
                               {"error", region.error},
                               {"bound", region.bound},
                               {"fails", region.fails},
                               {"overflows", region.overflows}});
  }
}

std::string regions_html(const std::string& title, const std::string& report, const Measurements& measured) {
  constexpr size_t kListed = 20;
  std::string html = fmt::format("{0}<title>irvet: {1}</title>\n<h1>{1}</h1>\n<pre>{2}</pre>\n", html_head(),
                                 xml_text(title), xml_text(report));
  if (measured.regions.empty()) return html + "<p class=quiet>No region was found whose values differ.</p>\n</html>\n";
  html +=
      "<h2>The error of each region</h2>\n<figure>" + ErrorPlot(measured.regions).svg() +
      "<figcaption>A dot is a region's error, as a share of its values, and red if it fails. A dash is its bound. An "
      "orange line marks the first overflow.</figcaption></figure>\n"
      "<table><tr><th>The largest errors</th><th>Operator</th><th>Error</th><th>Bound</th></tr>\n";
  for (const RegionError& region : largest_errors(measured, kListed)) {
    html += fmt::format("<tr{}><td>{}</td><td>{}</td><td>{:.1e}</td><td>{:.1e}</td></tr>\n",
                        region.fails ? " class=failed" : "", xml_text(region.value), xml_text(region.op), region.error,
                        region.bound);
  }
  return html + "</table>\n</html>\n";
}

std::string save_regions(const std::string& folder, const std::vector<FailingRegion>& where, Numerics numerics) {
  const auto path_of = [&](size_t index, const char* side) {
    return fmt::format("{}/region-{}/{}.ir", folder, index + 1, side);
  };
  for (size_t i = 0; i < where.size(); ++i) {
    write_file(path_of(i, "before"), to_text(CaseFile{{.program = where[i].before, .inputs = {where[i].inputs}}}));
    write_file(path_of(i, "after"), to_text(CaseFile{{.program = where[i].after}}));
  }
  // A region from which the quantizers were taken out needs no allowance for them.
  if (numerics == Numerics::Int8 && !has_quantizers(where.front().after)) numerics = Numerics::Rounding;
  return fmt::format("irvet check {} {} --numerics {}", shell_word(path_of(0, "before")),
                     shell_word(path_of(0, "after")), to_text(numerics));
}

}  // namespace irvet
