#include "tools/logdump/dump.h"

#include <fmt/core.h>

#include <cstdio>
#include <map>

#include "common/text.h"
#include "tools/logdump/print.h"
#include "trail/reader.h"

namespace cairn::logdump {
namespace {

using trail::Record;
using trail::RecordKind;

// Reads a whole trail up to its mark, or segments that have been copied away without one.
class Cursor {
 public:
  explicit Cursor(const Request& request) : follow_(request.follow) {
    const Path& path = request.path;
    const trail::Trail trail(absolute(path).parent_path(), path.filename());
    if (is_regular_file(path)) {
      files_ = {path};
    } else if (!trail.exists()) {
      throw Error(kNotFound, fmt::format("\"{}\" is neither a segment nor a trail", path.string()), "",
                  "Give a flow's name, a trail such as dirdat/shop, or a segment such as dirdat/shop000000000.");
    } else {
      for (const auto segment : trail.segments()) files_.push_back(trail.segment_path(segment));
      if (exists(trail.mark_path())) reader_.emplace(trail).show_heartbeats();
    }
    if (follow_ && !reader_)
      throw Error(kUsage, "--follow needs a live trail", "", "Leave out the segment's nine digits.");
  }

  const std::vector<Path>& files() const { return files_; }

  // Null at the end.
  const Record* next() {
    if (!reader_) return next_in_files();
    while (true) {
      if (const Record* record = reader_->next(); record != nullptr || !follow_) return record;
      if (std::fflush(stdout) != 0) return nullptr;
      reader_->wait(std::chrono::seconds(1));
    }
  }

  trail::Location location() const {
    return reader_ ? reader_->location() : trail::Location{segment_->header().number, segment_->frame_offset()};
  }

  // Of the last record, in what its frame's checksum covers.
  Error damage(std::string_view what) const {
    return reader_ ? reader_->damage(what) : segment_->damage(segment_->frame_offset(), what);
  }

 private:
  const Record* next_in_files() {
    while (true) {
      if (const Record* record = decoder_.next()) return record;
      if (segment_ && segment_->next_frame(limit_)) {
        decoder_.load_frame(*segment_);
      } else if (opened_ < files_.size()) {
        open_next_file();
      } else {
        return nullptr;
      }
    }
  }

  void open_next_file() {
    trail::SegmentReader next(files_[opened_++]);
    if (segment_) {
      next.check_belongs(segment_->header().incarnation, segment_->header().number + 1);
      if (next.header().previous_size != segment_->offset()) throw segment_->damage(limit_, "the file is cut short");
    }
    segment_ = std::move(next);
    limit_ = segment_->file().size();
    decoder_.jump_to(segment_->header().follows);
  }

  bool follow_;
  std::optional<trail::Reader> reader_;
  std::vector<Path> files_;
  std::size_t opened_ = 0;
  std::optional<trail::SegmentReader> segment_;
  std::uint64_t limit_ = 0;
  trail::RecordDecoder decoder_;
};

class Selection {
 public:
  explicit Selection(const Request& request) : filter_(request.filter) {
    if (filter_.from_csn || filter_.to_csn) ahead_.emplace(request);
  }

  bool picks_rows() const { return !filter_.tables.empty() || !filter_.operations.empty(); }
  bool picks_anything() const { return picks_rows() || ahead_ || filter_.since || filter_.until; }
  bool beyond_end() const { return beyond_end_; }

  // Call it once for each transaction, in order. A CSN comes at the end, so a second cursor looks ahead for it.
  bool admits_transaction(Timestamp time) {
    bool admitted = time >= filter_.since.value_or(time) && time <= filter_.until.value_or(time);
    if (!ahead_) return admitted;
    const Record* end = ahead_->next();
    while (end != nullptr && end->kind != RecordKind::commit && end->kind != RecordKind::abandon) end = ahead_->next();
    if (end == nullptr || end->kind == RecordKind::abandon) return false;
    const Csn csn = end->commit.csn;
    beyond_end_ = csn > filter_.to_csn.value_or(csn);
    return admitted && !beyond_end_ && csn >= filter_.from_csn.value_or(csn);
  }

  bool admits(const TableDef& table, Operation operation) {
    if (!filter_.operations.empty() && !contains(filter_.operations, operation)) return false;
    if (filter_.tables.empty()) return true;
    const auto [known, added] = matches_.try_emplace(&table);
    if (added) known->second = TableSelection{filter_.tables, {}}.contains(table);
    return known->second;
  }

 private:
  const Filter& filter_;
  std::optional<Cursor> ahead_;
  bool beyond_end_ = false;
  boost::unordered_flat_map<const TableDef*, bool> matches_;
};

class Dump {
 public:
  explicit Dump(const Request& request)
      : request_(request),
        cursor_(request),
        selection_(request),
        printer_(request.json, request.whole_values ? SIZE_MAX : kShownValueBytes) {}

  void run() {
    if (request_.mode == Mode::header) {
      for (const Path& file : cursor_.files()) printer_.header(file, trail::SegmentReader(file).header());
      return;
    }
    if (printing_ && !selection_.picks_anything() && !cursor_.files().empty()) {
      printer_.header(cursor_.files().front(), trail::SegmentReader(cursor_.files().front()).header());
    }
    while (const Record* record = cursor_.next()) {
      try {
        take(*record);
      } catch (const Malformed& problem) {
        throw cursor_.damage(problem.what());
      }
      if (selection_.beyond_end()) break;
    }
    std::map<TableName, OperationCounts> by_name;
    for (const auto& [table, counts] : committed_) by_name[table->name].add(counts);
    if (request_.mode == Mode::count) printer_.counts(by_name, transactions_);
    if (request_.mode == Mode::verify) printer_.verified(cursor_.files().size(), by_name, transactions_);
  }

 private:
  void take(const Record& record) {
    if (!record.is_in_transaction()) {
      if (printing_ && !selection_.picks_anything()) printer_.record(record, cursor_.location());
      return;
    }
    // A segment read alone may start in the middle of a transaction.
    if (!admitted_) admitted_ = selection_.admits_transaction(record.commit.time);
    if (record.kind == RecordKind::commit || record.kind == RecordKind::abandon) return end_transaction(record);
    if (!*admitted_) return;
    if (record.kind == RecordKind::begin) {
      origin_ = record.origin;
      begin_ = {record, cursor_.location()};
      begin_->first.origin = origin_;
    } else if (record.kind == RecordKind::change) {
      take_change(record);
    } else if (record.kind != RecordKind::truncate) {
      if (printing_ && !selection_.picks_rows()) print_inside(record);
    } else {
      for (const Record& change : one_per_table(record)) take_change(change);
    }
  }

  void take_change(const Record& record) {
    if (!selection_.admits(*record.table, record.change.operation)) return;
    ++open_[record.table][record.change.operation];
    if (request_.mode == Mode::verify) check_rows(record);
    if (printing_) print_inside(record);
  }

  // A transaction is shown only if something in it is.
  void print_inside(const Record& record) {
    shown_ = true;
    if (const auto begin = std::exchange(begin_, std::nullopt)) printer_.record(begin->first, begin->second);
    printer_.record(record, cursor_.location());
  }

  void check_rows(const Record& record) {
    for (const Row row : {record.change.before, record.change.after}) {
      if (!row.empty()) unpack_row(row, record.table->columns.size(), values_);
    }
  }

  void end_transaction(const Record& record) {
    if (std::exchange(shown_, false) || (printing_ && !selection_.picks_anything()))
      printer_.record(record, cursor_.location());
    if (record.kind == RecordKind::commit && !open_.empty()) {
      ++transactions_;
      for (const auto& [table, counts] : open_) committed_[table].add(counts);
    }
    open_.clear();
    admitted_.reset();
    begin_.reset();
  }

  const Request& request_;
  bool printing_ = request_.mode == Mode::records;
  Cursor cursor_;
  Selection selection_;
  Printer printer_;

  std::optional<bool> admitted_;
  bool shown_ = false;
  std::optional<std::pair<Record, trail::Location>> begin_;
  std::string origin_;
  std::vector<Value> values_;
  boost::unordered_flat_map<const TableDef*, OperationCounts> open_;
  boost::unordered_flat_map<const TableDef*, OperationCounts> committed_;
  std::uint64_t transactions_ = 0;
};

}  // namespace

void dump(const Request& request) { Dump(request).run(); }

}  // namespace cairn::logdump
