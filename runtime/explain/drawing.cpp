// An account as a graph and as a table. Names and paths are the user's, so all text is escaped.
#include "runtime/explain/explain.h"

#include "runtime/core/shapes.h"

#include <fmt/format.h>

#include <algorithm>

namespace fusec::rt {
namespace {

constexpr size_t kLabelWidth = 48;

std::string inQuotes(std::string_view text) {
  std::string quoted = "\"";
  size_t column = 0;
  for (const char letter : text) {
    const bool breaks = letter == '\n' || (letter == ' ' && column >= kLabelWidth);
    column = breaks ? 0 : column + 1;
    if (breaks)
      quoted += "\\n";
    else if (letter == '&')
      quoted += "&amp;";
    else
      quoted += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
  }
  return quoted + '"';
}

std::string asHtml(std::string_view text) {
  std::string escaped;
  for (const char letter : text)
    escaped += std::string_view("&<>\"'").find(letter) == std::string_view::npos
                   ? std::string{letter}
                   : fmt::format("&#{};", int{letter});
  return escaped;
}

std::string sizeOf(const Buffer &buffer) {
  return fmt::format("{} of {}", formatBytes(buffer.bytes), name(buffer.dtype));
}

} // namespace

std::string drawAsDot(const Account &account) {
  std::string dot = fmt::format("digraph {{\n  label={};\n  labelloc=t;\n  node [fontsize=10];\n",
                                inQuotes(account.headline));
  for (size_t i = 0; i < account.steps.size(); ++i) {
    std::string label = account.steps[i].title;
    for (const auto &[row, text] : account.steps[i].rows)
      if (row == "computes" || row == "from" || row == "time")
        label += "\n" + text;
    dot += fmt::format(
        "  step{} [shape=box, style=\"rounded,filled\", fillcolor=\"#dbeafe\", label={}];\n", i + 1,
        inQuotes(label));
  }
  const std::vector<std::string> names = namesOf(account.dataflow);
  for (size_t i = 0; i < names.size(); ++i) {
    const Dataflow::Array &array = account.dataflow.arrays[i];
    dot += fmt::format("  array{} [style={}, label={}];\n", i,
                       array.buffer.space == Space::Arena ? "dashed" : "solid",
                       inQuotes(names[i] + "\n" + sizeOf(array.buffer)));
    for (const int step : array.writers)
      dot += fmt::format("  step{} -> array{};\n", step + 1, i);
    for (const int step : array.readers)
      dot += fmt::format("  array{} -> step{};\n", i, step + 1);
  }
  return dot + "}\n";
}

std::string drawAsHtml(const Account &account) {
  constexpr std::string_view kCell = "<td style=\"text-align:left;vertical-align:top\">";
  const std::vector<std::string> names = namesOf(account.dataflow);
  std::string html = fmt::format("<table>\n<caption>{}</caption>\n<tr><th>Step</th><th>What it "
                                 "does</th><th>Live temporaries</th></tr>\n",
                                 asHtml(account.headline));
  for (int step = 0; step < std::ssize(account.steps); ++step) {
    html +=
        fmt::format("<tr>{0}<code>{1}</code></td>{0}", kCell, asHtml(account.steps[step].title));
    for (const auto &[label, text] : account.steps[step].rows)
      html += fmt::format("<b>{}</b> {}<br>", label, asHtml(text));
    html += fmt::format("</td>{}", kCell);
    for (size_t i = 0; i < names.size(); ++i)
      if (const Dataflow::Array &array = account.dataflow.arrays[i];
          array.buffer.space == Space::Arena && !array.writers.empty() &&
          array.writers.front() <= step && step <= array.last)
        html += fmt::format("{}: {}<br>", names[i], sizeOf(array.buffer));
    html += "</td></tr>\n";
  }
  return html + "</table>\n";
}

} // namespace fusec::rt
