#include "tools/logdump/session.h"

#include "common/language/scanner.h"
#include "common/text.h"

namespace cairn::logdump {
namespace {

using trail::Record;
using trail::RecordKind;
using Position = SegmentView::Position;

constexpr std::size_t kSegmentDigits = 9;

SegmentView& open_segment(Session& session) {
  if (session.segment) return *session.segment;
  throw Error(kWrongState, "no file is open", "", "First run: OPEN dirdat/shop000000000");
}

void open_at_start(Session& session, const Path& path) {
  session.segment.reset();  // after a failure, later commands must not read the file before
  session.segment.emplace(path);
  session.position = {};
  session.reverse = false;
  fmt::print("Current LogTrail is {}\n", absolute(path).lexically_normal().string());
}

bool admits(const Session& session, const TableDef& table, Operation operation) {
  return !session.tables.excludes(table) && (session.tables.included.empty() || session.tables.contains(table)) &&
         !contains(session.excluded, operation) && (session.included.empty() || contains(session.included, operation));
}

// With a filter there are changes only.
std::vector<Record> shown_of(const Session& session, const Record& record) {
  std::vector<Record> shown = one_per_table(record);
  std::erase_if(shown, [&](const Record& one) {
    if (one.kind == RecordKind::change) return !admits(session, *one.table, one.change.operation);
    return !session.included.empty() || !session.tables.included.empty();
  });
  return shown;
}

// Prints those that are `wanted`, in the session's direction, until there are `count`.
void step(Session& session, std::int64_t count, bool (*wanted)(const Record&)) {
  SegmentView& segment = open_segment(session);
  const Printer printer(false, session.value_bytes);
  const SegmentView::Visitor visit = [&](const Record& record, Position position) {
    session.position = {position.frame, position.record + (session.reverse ? 0 : 1)};
    const auto shown =
        wanted != nullptr ? (wanted(record) ? std::vector{record} : std::vector<Record>()) : shown_of(session, record);
    for (const Record& one : shown) {
      printer.record(one, {segment.header().number, segment.offset_of(position)});
      if (session.shows_header) printer.record_header(one);
      if (session.shows_columns) printer.columns(one);
    }
    return shown.empty() || --count > 0;
  };
  if (session.reverse) {
    segment.visit_back_from(session.position, visit);
  } else {
    segment.visit_from(session.position, visit);
  }
  if (count > 0) fmt::print("{} of the file.\n", session.reverse ? "Start" : "End");
}

void open(Session& session, Statement& statement) {
  const Path path = written_path(statement.text("the file's name"));
  statement.finish();
  const bool in_deployment = !exists(path) && exists(session.trail_folder / path.filename());
  open_at_start(session, in_deployment ? session.trail_folder / path.filename() : path);
}

void next_trail(Session& session, Statement& statement) {
  statement.finish();
  const SegmentView& segment = open_segment(session);
  const std::string name = segment.path().filename();
  const trail::Trail trail(segment.path().parent_path(),
                           name.substr(0, name.size() - std::min(name.size(), kSegmentDigits)));
  const Path next = trail.segment_path(segment.header().number + 1);
  if (!exists(next))
    throw Error(kNotFound, fmt::format("there is no \"{}\"", next.string()), "", "This may be the last segment.");
  open_at_start(session, next);
}

void next(Session& session, Statement& statement) {
  const std::int64_t count = statement.done() ? 1 : statement.number("the count", 1, INT64_MAX);
  statement.finish();
  step(session, count, nullptr);
}

void count(Session& session, Statement& statement) {
  statement.accept("DETAIL");
  statement.finish();
  std::map<const TableDef*, OperationCounts> found;
  std::uint64_t transactions = 0;
  open_segment(session).visit_from(session.position, [&](const Record& record, Position) {
    if (record.kind == RecordKind::commit) ++transactions;
    if (record.kind == RecordKind::change && admits(session, *record.table, record.change.operation)) {
      ++found[record.table][record.change.operation];
    } else if (record.kind == RecordKind::truncate) {
      for (const Record& one : shown_of(session, record)) ++found[one.table][Operation::truncate];
    }
    return true;
  });
  std::map<TableName, OperationCounts> by_name;
  for (const auto& [table, counts] : found) by_name[table->name].add(counts);
  Printer(false, 0).counts(by_name, transactions);
}

void set_position(Session& session, Statement& statement) {
  const SegmentView& segment = open_segment(session);
  const std::string word = statement.peek();
  if (!word.empty() && std::isdigit(static_cast<unsigned char>(word[0])) != 0) {
    session.position = segment.at_offset(statement.number("the offset", 0, INT64_MAX));
  } else if (!word.empty()) {
    const auto choice = statement.choose({"FIRST", "EOF", "LAST", "FORWARD", "FOR", "REVERSE", "REV"});
    if (choice.starts_with("FOR") || choice.starts_with("REV")) {
      session.reverse = choice.starts_with("REV");
    } else {
      session.position = choice == "FIRST" ? Position{} : segment.end();
    }
  }
  statement.finish();
  fmt::print("Reading {} from RBA {}\n", session.reverse ? "in reverse" : "forward",
             segment.offset_of(session.position));
}

bool take_switch(Statement& statement) {
  const bool on = statement.done() || statement.choose({"ON", "OFF", "DATA", "DETAIL"}) != "OFF";
  statement.finish();
  return on;
}

void file_header(Session& session, Statement& statement) {
  if (take_switch(statement) && session.segment)
    Printer(false, 0).header(session.segment->path(), session.segment->header());
}

// Damage takes one place in the view, and the frame before it may have been read to its end.
void scan_for_header(Session& session, Statement& statement) {
  const bool back = statement.accept("PREV");
  statement.finish();
  SegmentView& segment = open_segment(session);
  const Position from = session.position;
  if (back) session.position = {from.frame - (from.record <= 1 && from.frame > 0 ? 1 : 0)};
  if (!back && from.record > 0) session.position = {from.frame + 1};
  session.reverse = false;
  for (; session.position < segment.end(); session.position = {session.position.frame + 1}) {
    try {
      return step(session, 1, [](const Record&) { return true; });
    } catch (const Error& damage) {
      fmt::print("Passed over: {}\n", damage.what());
    }
  }
  fmt::print("End of the file.\n");
}

void scan_for_end(Session& session, Statement& statement) {
  statement.finish();
  step(session, 1, [](const Record& record) { return record.kind == RecordKind::commit; });
}

void filter(Session& session, Statement& statement) {
  if (statement.accept("CLEAR") || statement.accept("DISABLE")) {
    statement.finish();
    session.tables = {};
    session.included = session.excluded = {};
    return;
  }
  const bool excludes = statement.accept("EXCLUDE") || statement.accept("EXC");
  if (!excludes && !statement.accept("INCLUDE")) statement.accept("INC");
  if (statement.choose({"RECTYPE", "FILENAME"}) == "FILENAME") {
    const NamePattern pattern = statement.parsed("the table", NamePattern::parse_loosely);
    statement.finish();
    (excludes ? session.tables.excluded : session.tables.included).push_back(pattern);
    return;
  }
  const std::string name = lower(std::string(statement.choose({"INSERT", "UPDATE", "DELETE", "TRUNCATE"})));
  statement.finish();
  (excludes ? session.excluded : session.included).push_back(*operation_named(name));
}

void help(Session&, Statement& statement) {
  statement.skip_rest();
  for (const SessionCommand& command : session_commands()) {
    fmt::print("  {} {}\n      {}\n", command.name, command.arguments, command.summary);
  }
}

void leave(Session& session, Statement& statement) {
  statement.finish();
  session.exited = true;
}

constexpr SessionCommand kCommands[] = {
    {"OPEN", "file", "Opens a segment, which is also looked for in the deployment's dirdat.", open},
    {"NEXTTRAIL", "", "Opens the segment after this one.", next_trail},
    {"NEXT", "[n]", "Shows the next record, or n of them.", next},
    {"N", "[n]", "The same as NEXT.", next},
    {"COUNT", "[DETAIL]", "Counts the changes from here to the end of the file, abandoned ones included.", count},
    {"POS", "[rba | FIRST | EOF | FORWARD | REVERSE]",
     "Goes to the first frame at or after an offset, or sets the direction.", set_position},
    {"POSITION", "[rba | FIRST | EOF | FORWARD | REVERSE]", "The same as POS.", set_position},
    {"SFH", "[PREV]", "Shows the first record of the next frame, passing over damage, or of the one before.",
     scan_for_header},
    {"SCANFORHEADER", "[PREV]", "The same as SFH.", scan_for_header},
    {"SFET", "", "Shows the next commit.", scan_for_end},
    {"SCANFORENDTRANS", "", "The same as SFET.", scan_for_end},
    {"FILTER", "[INCLUDE | EXCLUDE] {RECTYPE operation | FILENAME table} | CLEAR",
     "Chooses the changes that NEXT and COUNT see. They must match a type and a table, where any is included.", filter},
    {"GHDR", "{ON | OFF}", "Shows each change's transaction, commit time and lengths.",
     [](Session& session, Statement& statement) { session.shows_header = take_switch(statement); }},
    {"GGSTOKEN", "{ON | OFF | DETAIL}", "The same as GHDR.",
     [](Session& session, Statement& statement) { session.shows_header = take_switch(statement); }},
    {"DETAIL", "{ON | OFF | DATA}", "Shows each column on a line of its own, with its type and length.",
     [](Session& session, Statement& statement) { session.shows_columns = take_switch(statement); }},
    {"RECLEN", "n", "Cuts text values at n bytes, and not at 120.",
     [](Session& session, Statement& statement) { session.value_bytes = statement.number("RECLEN", 0, INT32_MAX); }},
    {"FILEHEADER", "{ON | OFF | DETAIL}", "Shows the open segment's header.", file_header},
    {"USERTOKEN", "{ON | OFF | DETAIL}",
     "Has no effect, since tokens are always shown, as columns whose names start with @.",
     [](Session&, Statement& statement) { take_switch(statement); }},
    {"HELP", "", "Lists these commands.", help},
    {"EXIT", "", "Leaves logdump.", leave},
    {"QUIT", "", "The same as EXIT.", leave},
};

}  // namespace

std::span<const SessionCommand> session_commands() { return kCommands; }

void Session::run(Statement& statement) {
  std::vector<std::string_view> names;
  for (const SessionCommand& command : kCommands) names.push_back(command.name);
  const std::string place = statement.place();
  try {
    std::ranges::find(kCommands, statement.choose(names, "a command"), &SessionCommand::name)->run(*this, statement);
  } catch (const Error& error) {
    throw in_script(place, error);
  }

  statement.finish();
}

}  // namespace cairn::logdump
