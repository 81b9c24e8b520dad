#include "common/language/macros.h"

#include <fmt/format.h>

#include <utility>

#include "common/text.h"

namespace cairn {
namespace {

// Elsewhere inside a word the mark is an ordinary character.
constexpr std::string_view kBeforeReference = ".=+-*/\\<>";

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0;
}

bool is_punctuation(const std::string& text) {
  return text.size() == 1 && contains(std::string_view(",();\n"), text[0]);
}

bool is_keyword(const Token& token, std::string_view keyword) { return upper(token.text) == keyword; }

template <class Word>
std::span<const Word> trimmed(std::span<const Word> words) {
  while (!words.empty() && words.front().text == kEndOfLine) words = words.subspan(1);
  while (!words.empty() && words.back().text == kEndOfLine) words = words.first(words.size() - 1);
  return words;
}

std::vector<Token> on_one_line(std::span<const Token> words) {
  std::vector<Token> line(words.begin(), words.end());
  std::erase_if(line, [](const Token& word) { return word.text == kEndOfLine; });
  return line;
}

}  // namespace

std::vector<Token> Macros::feed(const std::string& file, const std::vector<Token>& words, bool at_statement_start) {
  file_ = file;
  std::vector<Token> out;
  for (const Token& word : words) {
    const bool starts = held_.empty() && (out.empty() ? at_statement_start : out.back().text == ";");
    defining_ |= starts && is_keyword(word, "MACRO");
    if (defining_ && word.text == ";" && is_keyword(trimmed<Token>(held_).back(), "END")) {
      defining_ = false;
      define(std::exchange(held_, {}));
      continue;
    }
    if (!defining_ || word.text != kEndOfLine || held_.back().text != kEndOfLine) held_.push_back(word);
    if (defining_) continue;
    open_brackets_ += word.text == "(" ? 1 : word.text == ")" ? -1 : 0;
    held_has_mark_ |= contains(word.text, mark_);
    if (word.text == ";" || (word.text == kEndOfLine && !is_inside_call())) {
      if (at_statement_start && is_keyword(held_.front(), "MACROCHAR")) set_mark(std::exchange(held_, {}));
      release(out);
    }
  }
  return out;
}

bool Macros::is_inside_call() const { return held_has_mark_ && open_brackets_ > 0; }

void Macros::finish(const std::string& file) {
  if (held_.empty()) return;
  file_ = file;
  line_ = std::exchange(held_, {}).front().line;
  open_brackets_ = 0;
  if (std::exchange(defining_, false)) throw error("this MACRO never ends", "End it with: END;");
  throw error("this statement never ends", "Close its brackets, and remove any & from its last line.");
}

void Macros::set_mark(const std::vector<Token>& words) {
  Statement statement(file_, on_one_line(words));
  statement.drop_suffix(';');
  statement.expect("MACROCHAR");
  const std::string mark = statement.word("the character");
  statement.finish();
  if (mark.size() != 1 || !contains(std::string_view("#$%!~^|?:"), mark[0])) {
    throw statement.error(fmt::format("{} cannot mark macros", mark), "Choose one of # $ % ! ~ ^ | ? :");
  }
  if (!macros_.empty()) throw statement.error("MACROCHAR comes after a MACRO", "Move it before the first.");
  mark_ = mark[0];
}

std::string Macros::parse_name(Statement& statement) const {
  const std::string name = statement.word("a name");
  if (name.size() > 1 && name[0] == mark_ && std::ranges::all_of(name.substr(1), is_name_character)) return lower(name);
  throw statement.error(fmt::format("{} cannot name a macro or its parameter", name),
                        fmt::format("Write {} and then letters, digits and _.", mark_));
}

void Macros::define(const std::vector<Token>& words) {
  const auto whole = trimmed<Token>(words);
  const auto begin = std::ranges::find_if(whole, [](const Token& word) { return is_keyword(word, "BEGIN"); });
  Statement head(file_, on_one_line({whole.begin(), begin}));
  head.expect("MACRO");
  const std::string name = parse_name(head);
  Macro macro;
  if (head.accept("PARAMS")) {
    head.expect("(");
    while (!head.accept(")")) macro.parameters.push_back(parse_name(head));
  }
  if (!head.done() || begin == whole.end()) head.expect("BEGIN");
  macro.body = cut(trimmed<Token>({begin + 1, whole.end() - 1}));
  if (!macros_.emplace(name, std::move(macro)).second) {
    throw head.error(fmt::format("macro {} is defined twice", name), "Rename one, or include its file once only.");
  }
}

Macros::Pieces Macros::cut(std::span<const Token> words) const {
  Pieces pieces;
  for (const auto& [text, line] : words) {
    std::size_t first = 0;
    const auto end_piece = [&, &text = text, line = line](std::size_t end) {
      if (end > first) pieces.push_back({{text.substr(first, end - first), line}, first > 0});
      first = end;
    };
    for (std::size_t at = 0; at < text.size();) {
      if (text[at] == '"' || text[at] == '\'') {
        at = std::min(text.find(text[at], at + 1), text.size()) + 1;
      } else if (text[at] == mark_ && (at == 0 || contains(kBeforeReference, text[at - 1]))) {
        end_piece(at);
        at = std::find_if_not(text.data() + at + 1, text.data() + text.size(), is_name_character) - text.data();
        end_piece(at);
      } else {
        ++at;
      }
    }
    end_piece(text.size());
  }
  return pieces;
}

void Macros::release(std::vector<Token>& out) {
  const std::vector<Token> words = std::exchange(held_, {});
  open_brackets_ = 0;
  held_has_mark_ = false;
  calls_.clear();
  Pieces expanded;
  expand(cut(words), {}, expanded);
  for (const Piece& piece : expanded) {
    if (piece.touches && !out.empty() && !is_punctuation(out.back().text) && !is_punctuation(piece.text)) {
      out.back().text += piece.text;
    } else {
      out.push_back(piece);
    }
  }
}

void Macros::expand(std::span<const Piece> pieces, const Arguments& arguments, Pieces& out) {
  while (!pieces.empty()) {
    const Piece& piece = pieces.front();
    pieces = pieces.subspan(1);
    if (calls_.empty()) line_ = piece.line;
    const std::string name = piece.text[0] == mark_ ? lower(piece.text) : "";
    const std::size_t first = out.size();
    if (const auto argument = arguments.find(name); argument != arguments.end()) {
      for (const Piece& part : argument->second) emit(part, out);
    } else if (macros_.contains(name)) {
      call(name, pieces, arguments, out);
    } else if (name.size() > 1 && !piece.touches) {
      std::vector<std::string_view> known;
      known.reserve(macros_.size());
      for (const auto& [other, macro] : macros_) known.push_back(other);
      throw error(fmt::format("there is no macro {}", piece.text),
                  known.empty()
                      ? "Define it first, or INCLUDE the file that does. Quote a name that is none."
                      : fmt::format("The nearest is {}. A macro is defined before its use.", nearest(name, known)));
    } else {
      emit(piece, out);
    }
    if (out.size() > first) out[first].touches = piece.touches;
  }
}

void Macros::call(const std::string& name, std::span<const Piece>& rest, const Arguments& outer, Pieces& out) {
  const Macro& macro = macros_.at(name);
  if (calls_.size() == kDeepestMacros) {
    throw error(fmt::format("macros nest more than {} deep at {}", kDeepestMacros, name),
                "Check for one that calls itself.");
  }
  calls_.push_back(name);
  emit({{name}}, out);  // so that calls count too, however little they give
  out.pop_back();
  std::vector<Pieces> given;
  if (rest.size() > 1 && rest[0].text == "(" && (!macro.parameters.empty() || rest[1].text == ")")) {
    std::size_t first = 1;
    std::size_t at = 1;
    for (int depth = 1; depth > 0; ++at) {
      if (at == rest.size()) throw error(fmt::format("the call of {} never ends", name), "Add the closing bracket.");
      depth += rest[at].text == "(" ? 1 : rest[at].text == ")" ? -1 : 0;
      if (depth > 1 || (depth == 1 && rest[at].text != ",") || (depth == 0 && at == 1)) continue;
      expand(trimmed(rest.subspan(first, at - first)), outer, given.emplace_back());
      first = at + 1;
    }
    rest = rest.subspan(at);
  }
  if (given.size() != macro.parameters.size()) {
    throw error(fmt::format("macro {} takes {}, and is given {}", name, counted(macro.parameters.size(), "value"),
                            given.size()),
                fmt::format("Call it as {}({}).", name, fmt::join(macro.parameters, ", ")));
  }
  Arguments bound;
  for (std::size_t i = 0; i < given.size(); ++i) bound[macro.parameters[i]] = std::move(given[i]);
  expand(macro.body, bound, out);
  calls_.pop_back();
}

void Macros::emit(const Piece& piece, Pieces& out) {
  // A word costs more than its letters.
  if (!calls_.empty()) expanded_bytes_ += piece.text.size() + 8;
  if (!calls_.empty() && expanded_bytes_ > kMostExpandedBytes) {
    throw error(fmt::format("the macros expand to more than {}", format_bytes(kMostExpandedBytes)),
                "Name tables with wildcards.");
  }
  out.push_back({{piece.text, line_}, piece.touches});
}

Error Macros::error(std::string_view message, std::string hint) const {
  return Statement(file_, {{"", line_}}).error(message, std::move(hint));
}

}  // namespace cairn
