#include "tools/shell/prompt.h"

#include <editline/readline.h>
#include <unistd.h>

#include <clocale>
#include <csignal>
#include <cstring>
#include <iostream>
#include <iterator>
#include <sstream>

#include "common/log.h"
#include "common/text.h"

namespace cairn::shell {
namespace {

constexpr int kHistoryLines = 1000;

// libedit's callbacks take no context.
const Conversation* completed = nullptr;

char* next_completion(const char* typed, int index) {
  static std::vector<std::string> candidates;
  if (index == 0) {
    std::istringstream before(std::string(rl_line_buffer, rl_point - std::strlen(typed)));
    const std::vector<std::string> words{std::istream_iterator<std::string>(before), {}};
    candidates = completed->complete(words);
    std::erase_if(candidates, [&](const std::string& word) { return !upper(word).starts_with(upper(typed)); });
  }
  return index < std::ssize(candidates) ? ::strdup(candidates[index].c_str()) : nullptr;
}

volatile std::sig_atomic_t line_cancelled = 0;
using Line = std::unique_ptr<char, decltype(&std::free)>;

// Ctrl-C drops the line being typed. During a command it ends the shell.
Line read_line(const char* prompt) {
  struct sigaction cancel{};
  struct sigaction earlier{};
  cancel.sa_handler = [](int) { line_cancelled = 1; };
  line_cancelled = 0;
  sigaction(SIGINT, &cancel, &earlier);
  Line line(readline(prompt), std::free);
  sigaction(SIGINT, &earlier, nullptr);
  return line;
}

bool may_hold_password(const std::string& line) {
  return contains(line, '@') || upper(line).find("PASS") != std::string::npos;
}

// Returns whether to go on.
bool run_line(const Conversation& conversation, Scanner& scanner, std::string_view line) {
  auto statements = scanner.feed(line);
  return std::ranges::all_of(statements, std::ref(conversation.run));
}

void converse(const Conversation& conversation) {
  std::setlocale(LC_CTYPE, "");
  completed = &conversation;
  rl_attempted_completion_function = [](const char* typed, int, int) {
    rl_attempted_completion_over = 1;
    return rl_completion_matches(typed, next_completion);
  };
  const std::string history = conversation.history;
  using_history();
  stifle_history(kHistoryLines);
  read_history(history.c_str());
  fmt::print("{} Type HELP for the commands.\n", conversation.greeting);

  Scanner scanner("");
  bool secret = false;
  while (true) {
    const Line typed = read_line(scanner.inside_statement() ? "  ...> " : conversation.prompt.c_str());
    if (!typed) {
      fmt::print("\n");
      if (line_cancelled == 0) return;
      scanner = Scanner("");
      continue;
    }
    secret = may_hold_password(typed.get()) || (secret && scanner.inside_statement());
    if (*typed != '\0' && !secret) {
      add_history(typed.get());
      write_history(history.c_str());
    }
    try {
      if (!run_line(conversation, scanner, typed.get())) return;
    } catch (const std::exception&) {
      log::write(log::Level::error, current_error().render());
      scanner = Scanner("");
    }
  }
}

}  // namespace

void read_commands(const Conversation& conversation) {
  if (::isatty(STDIN_FILENO) != 0) return converse(conversation);
  Scanner scanner("stdin");
  for (std::string line; std::getline(std::cin, line);) {
    if (!run_line(conversation, scanner, line)) return;
  }
  scanner.finish();
}

}  // namespace cairn::shell
