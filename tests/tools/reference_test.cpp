#include <boost/algorithm/string/replace.hpp>

#include "common/error_catalogue.h"
#include "common/language/foreign.h"
#include "common/language/manager.h"
#include "common/mapping/environment.h"
#include "common/mapping/functions.h"
#include "common/text.h"
#include "support.h"
#include "tools/logdump/session.h"
#include "tools/shell/commands.h"

namespace cairn::test {

namespace {

std::string missing_rows(const std::string& name, const auto& table) {
  const std::string page = read_file(CAIRN_SOURCE_DIR "/docs/" + name);
  std::string missing;
  for (const auto& entry : table) {
    const std::string syntax = fmt::format("{}{}{}", entry.name, entry.arguments.empty() ? "" : " ", entry.arguments);
    const std::string row = fmt::format("| `{}` | {} |\n", boost::replace_all_copy(syntax, "|", "\\|"), entry.summary);
    if (page.find(row) == std::string::npos) missing += row;
  }
  if (!missing.empty()) fmt::print("docs/{} lacks these rows:\n{}", name, missing);
  return missing;
}

}  // namespace

TEST_CASE("the reference pages have a row for every command, parameter and function, as HELP describes it") {
  CHECK(missing_rows("shell.md", shell::command_table()).empty());
  CHECK(missing_rows("shell.md", parameter_table()).empty());
  CHECK(missing_rows("service.md", manager_table()).empty());
  CHECK(missing_rows("mapping.md", mapping::function_table()).empty());
  CHECK(missing_rows("mapping.md", mapping::environment_table()).empty());
  CHECK(missing_rows("logdump.md", logdump::session_commands()).empty());
}

TEST_CASE("the page for GoldenGate's users has every word that is refused or has no effect") {
  const std::string page = read_file(CAIRN_SOURCE_DIR "/docs/goldengate.md");
  for (const ForeignWords& row : foreign_table()) {
    std::istringstream words(boost::replace_all_copy(std::string(row.words), "=", ""));
    for (std::string word; words >> word;) {
      CAPTURE(word);
      CHECK((page.find(word + '`') != std::string::npos));
    }
  }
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
