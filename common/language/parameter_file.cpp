#include "common/language/parameter_file.h"

#include "common/language/scanner.h"
#include "common/text.h"

namespace cairn {
namespace {

thread_local bool confined = false;

// Errors quote what they find, so it must not be a key or mgr.prm.
bool is_shared_text(const Path& file, const Path& deployment) {
  return file.parent_path() == deployment / "dirprm" &&
         contains(std::array{".inc", ".mac", ".oby", ".prm"}, lower(file.extension())) && lower(file.stem()) != "mgr";
}

class FileReader {
 public:
  explicit FileReader(const std::function<void(Statement&)>& take) : take_(take) {}

  void read(const Path& file, std::string_view text) {
    Scanner scanner(file, &macros_);
    open_.push_back(absolute(file).lexically_normal());
    for_each_line(text, [&](std::string_view line) {
      std::vector<Statement> statements;
      unread += attempt([&] { statements = scanner.feed(line); }) ? 0 : 1;
      for (Statement& statement : statements) attempt([&] { take(statement); });
    });
    unread += attempt([&] { scanner.finish(); }) ? 0 : 1;
    open_.pop_back();
  }

  std::vector<Error> mistakes;
  int unread = 0;  // statements and files, which may have what seems to be missing

 private:
  bool attempt(const std::function<void()>& step) {
    try {
      if (mistakes.size() < kMostMistakes) step();
      return true;
    } catch (const Error& mistake) {
      mistakes.push_back(mistake);
      return false;
    }
  }

  void take(Statement& statement) {
    if (!statement.accept("INCLUDE") && !statement.accept("OBEY")) return take_(statement);
    ++unread;
    const Path file = locate(statement);
    statement.finish();
    if (contains(open_, file) || open_.size() > kDeepestIncludes) {
      throw statement.error(
          fmt::format("\"{}\" includes itself, or files nest more than {} deep", file.string(), kDeepestIncludes),
          "Remove this line.");
    }
    const std::string text = read_script(file);
    // Opening a file is work too, however small it is.
    included_bytes_ += text.size() + 1024;
    if (included_bytes_ > kMaxScriptBytes) {
      throw statement.error(fmt::format("the included files come to more than {}", format_bytes(kMaxScriptBytes)),
                            "Name tables with wildcards.");
    }
    --unread;
    read(file, text);
  }

  // GoldenGate's paths start at the deployment, as in ./dirprm/macros.mac.
  Path locate(Statement& statement) const {
    const Path written = written_path(statement.text("the file's name"));
    const Path beside = open_.back().parent_path();
    const Path deployment = open_.front().parent_path().parent_path();
    for (const Path& folder : {beside, deployment}) {
      if (confined && !is_shared_text((folder / written).lexically_normal(), deployment)) continue;
      std::error_code unusable;
      if (is_regular_file(folder / written, unusable)) return (folder / written).lexically_normal();
    }
    throw statement.error(
        fmt::format("there is no file \"{}\" in {} or {}", written.string(), beside.string(), deployment.string()),
        confined ? "A file that is sent to the service can include only .inc, .mac, .oby and .prm files in dirprm/."
                 : "Check the path, and the case of its letters.");
  }

  const std::function<void(Statement&)>& take_;
  Macros macros_;
  std::vector<Path> open_;
  std::size_t included_bytes_ = 0;
};

}  // namespace

bool Confinement::is_active() { return confined; }
Confinement::Confinement() { confined = true; }
Confinement::~Confinement() { confined = false; }

void read_parameter_file(const Path& file, std::string_view text, const std::function<void(Statement&)>& take,
                         const std::function<std::vector<Error>()>& lacks) {
  FileReader reader(take);
  reader.read(file, text);
  std::vector<Error>& mistakes = reader.mistakes;
  const bool gave_up = mistakes.size() >= kMostMistakes;
  if (!gave_up && reader.unread == 0) std::ranges::move(lacks(), std::back_inserter(mistakes));
  if (mistakes.empty()) return;
  if (mistakes.size() == 1) throw Error(mistakes.front());
  std::string list;
  for (const Error& mistake : mistakes) {
    list += fmt::format("\n  {}{}", mistake.what(), mistake.hint.empty() ? "" : "\n      " + mistake.hint);
  }
  throw Mistakes(Error(kSyntax, fmt::format("{} has {}{} mistakes:{}", file.string(), gave_up ? "at least " : "",
                                            mistakes.size(), list)),
                 mistakes);
}

}  // namespace cairn
