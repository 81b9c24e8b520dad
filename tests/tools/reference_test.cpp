#include <boost/algorithm/string/replace.hpp>

#include "common/error_catalogue.h"
#include "common/language/parameters.h"
#include "common/text.h"
#include "support.h"
#include "tools/shell/commands.h"

namespace cairn::test {

TEST_CASE("the reference page has a row for every command and parameter, as HELP describes it") {
  const std::string page = read_file(CAIRN_SOURCE_DIR "/docs/shell.md");
  std::string missing;
  const auto look_for = [&](const auto& entry) {
    const std::string syntax = fmt::format("{}{}{}", entry.name, entry.arguments.empty() ? "" : " ", entry.arguments);
    const std::string row = fmt::format("| `{}` | {} |\n", boost::replace_all_copy(syntax, "|", "\\|"), entry.summary);
    if (page.find(row) == std::string::npos) missing += row;
  };
  for (const auto& command : shell::command_table()) look_for(command);
  for (const auto& parameter : parameter_table()) look_for(parameter);
  if (!missing.empty()) fmt::print("docs/shell.md lacks these rows:\n{}", missing);
  CHECK(missing.empty());
}

TEST_CASE("the page of error codes is what \"cairn errors\" prints") {
  CHECK(read_file(CAIRN_SOURCE_DIR "/docs/errors.md") == error_reference());
}

TEST_CASE("completion offers what can come next") {
  const auto offers = [](const std::vector<std::string>& typed, const std::string& word) {
    return contains(shell::next_keywords(typed), word);
  };
  CHECK(offers({}, "REGISTER"));
  CHECK(offers({"add"}, "EXTTRAIL"));
  CHECK(offers({"start", "replicat", "rp,"}, "AFTERCSN"));
  CHECK_FALSE(offers({"add"}, "AFTERCSN"));
}

}  // namespace cairn::test
