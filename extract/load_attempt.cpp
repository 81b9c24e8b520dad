#include "extract/load_attempt.h"

#include <set>

#include "common/log.h"
#include "common/mapping/captured_form.h"
#include "common/text.h"
#include "common/threads.h"
#include "extract/changed_keys.h"
#include "trail/retention.h"

namespace cairn::extract {
namespace {

using namespace std::chrono_literals;
using Kind = trail::LoadStep::Kind;

// A snapshot keeps the source from vacuuming, so it is not held for a Replicat that takes nothing.
constexpr auto kLongestStall = 120s;

// A delete record shows the key's columns alone, as text.
void write_deletes(trail::Writer& writer, const Parameters& parameters, const CopiedTable& table,
                   std::span<const Row> keys) {
  TableDef def = table.def;
  for (Column& column : def.columns) column.encoding = Encoding::text;
  const mapping::CapturedForm form(parameters, def);
  writer.define(form.def);
  mapping::Workspace workspace;
  std::string row;
  for (const Row key : keys) {
    ByteReader values(key);
    row.clear();
    for (std::size_t i = 0; i < def.columns.size(); ++i) {
      put_value(row, std::ranges::binary_search(table.key, i) ? take_value(values) : kUnchanged);
    }
    if (const auto kept = form.reshape ? form.reshape->copies_in(row, workspace) : row)
      writer.change(def.id, {Operation::remove, *kept, {}});
  }
}

class Sender {
 public:
  Sender(const LoadAttempt& attempt, std::stop_token stop) : attempt_(attempt), stop_(std::move(stop)) {
    std::vector<TableId> ids;
    for (const trail::LoadTable& table : attempt.request.tables) {
      requested_[table.id] = &table;
      ids.push_back(table.id);
    }
    tables_ = attempt.snapshot.tables(ids);
    std::ranges::sort(tables_, {}, [](const CopiedTable& table) { return table.def.id; });
    for (const CopiedTable& table : tables_) forms_.emplace_back(attempt.parameters, table.def);
  }

  void run() {
    decide_what_to_keep();
    std::vector<StoredTable> stored;
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      stored.push_back(tables_[i].stored);
      stored.back().done = sent_.tables[i].blocks;
      if (is_repair(tables_[i])) stored.back().blocks = stored.back().bytes = 0;
      total_bytes_ += stored.back().bytes;
      sent_rows_ += sent_.tables[i].rows;
    }
    auto pieces = cut_pieces(stored, attempt_.request.effort);
    std::uint64_t left = 0;
    for (const Piece& piece : pieces) left += piece.bytes;
    sent_bytes_ = total_bytes_ - left;
    log::info("load {}: {} at CSN {}, with {} of {} to copy", attempt_.load.id(), counted(tables_.size(), "table"),
              format_csn(attempt_.snapshot.csn()), format_bytes(left), format_bytes(total_bytes_));

    send_opening();
    trail::save_reader(attempt_.trail, attempt_.load.reader_name(), {attempt_.step});
    PieceQueue queue(std::move(pieces), attempt_.request.effort);
    in_parallel(attempt_.request.lanes() - 1, stop_,
                [&](unsigned worker, const std::stop_token& stop) { send_pieces(worker, queue, stop); });
    attempt_.lanes.save();
  }

 private:
  bool is_repair(const CopiedTable& table) const { return !requested_.at(table.def.id)->keys.empty(); }

  SourceSnapshot::RowSink inserting(trail::Writer& writer, std::size_t table, std::uint64_t& rows) const {
    writer.define(forms_[table].def);
    return forms_[table].copying([&writer, id = forms_[table].def.id, &rows](Row row) {
      writer.change(id, {Operation::insert, {}, row});
      ++rows;
    });
  }

  void decide_what_to_keep() {
    std::vector<SentTable> now_sent;
    for (const CopiedTable& table : tables_) {
      const auto earlier = std::ranges::lower_bound(sent_.tables, table.def.id, {}, &SentTable::id);
      const bool known = earlier != sent_.tables.end() && earlier->id == table.def.id;
      now_sent.push_back(known ? *earlier
                               : SentTable{table.def.id, {}, {}, 0, attempt_.request.replaces && !is_repair(table)});
      if (now_sent.back().blocks.empty() || !table.in_log || now_sent.back().version != table.version ||
          !requested_.at(table.def.id)->by_key)
        continue;
      auto& columns = replaced_[table.def.id].columns;
      for (const std::size_t column : table.key) columns.push_back(table.def.columns[column].name);
    }
    find_changed_keys(attempt_.trail, sent_.as_of, attempt_.step, replaced_, stop_);

    std::set<TableName> cleared_targets;
    for (const SentTable& table : now_sent) {
      if (table.blocks.empty() || replaced_.contains(table.id)) continue;
      const trail::LoadTable& requested = *requested_.at(table.id);
      log::info("{} is copied from its start: it is unlogged, was rewritten, or has changed too much",
                requested.name.text());
      cleared_targets.insert(requested.targets.begin(), requested.targets.end());
    }
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      const trail::LoadTable& requested = *requested_.at(tables_[i].def.id);
      if (std::ranges::any_of(requested.targets, [&](const auto& name) { return cleared_targets.contains(name); })) {
        now_sent[i] = {.id = requested.id, .must_clear = true};
        replaced_.erase(requested.id);
      }
      now_sent[i].version = tables_[i].version;
      for (const trail::Key& key : requested.keys) {
        std::string row;
        for (const auto& value : key) put_value(row, value ? Value::of(*value) : Value{});
        replaced_[requested.id].keys.insert(std::move(row));
      }
    }
    sent_.tables = std::move(now_sent);
    attempt_.lanes.save();
  }

  // All deletes come before any insert, so that unique values can have changed hands.
  void send_opening() {
    trail::Writer& writer = attempt_.lanes.begin(0);
    std::vector<TableId> cleared;
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      if (!sent_.tables[i].must_clear) continue;
      writer.define(forms_[i].def);
      cleared.push_back(tables_[i].def.id);
    }
    if (!cleared.empty()) writer.truncate(cleared);
    const auto each_with_keys = [&](const auto& action) {
      for (std::size_t i = 0; i < tables_.size(); ++i) {
        const auto found = replaced_.find(tables_[i].def.id);
        if (found == replaced_.end() || found->second.keys.empty()) continue;
        action(i, std::vector<Row>(found->second.keys.begin(), found->second.keys.end()));
      }
    };
    each_with_keys([&](std::size_t i, const std::vector<Row>& keys) {
      write_deletes(writer, attempt_.parameters, tables_[i], keys);
    });
    each_with_keys([&](std::size_t i, const std::vector<Row>& keys) {
      const CopiedTable& table = tables_[i];
      log::info("replacing the rows of {} in {}", counted(keys.size(), "key"), table.def.name.text());
      std::uint64_t rows = 0;
      attempt_.snapshot.read_keys(table, keys, sent_.tables[i].blocks, inserting(writer, i, rows));
    });
    replaced_.clear();
    attempt_.lanes.commit(0, with_progress({Kind::opening}));
    attempt_.lanes.end_attempt(0, true);
  }

  void send_pieces(unsigned worker, PieceQueue& queue, const std::stop_token& stop) {
    const unsigned lane = worker + 1;
    const std::stop_callback on_stop(stop, [&] { attempt_.snapshot.interrupt(); });
    while (await_room(lane, stop)) {
      const Piece* piece = queue.take(stop);
      if (piece == nullptr) break;
      const CopiedTable& table = tables_[piece->table];
      trail::Writer& writer = attempt_.lanes.begin(lane);
      trail::LoadStep step{.kind = Kind::piece, .table = table.def.id, .blocks = piece->blocks};
      attempt_.snapshot.read_blocks(worker, table, piece->blocks, inserting(writer, piece->table, step.rows));
      sent_bytes_ += piece->bytes;
      sent_rows_ += step.rows;
      attempt_.lanes.commit(lane, with_progress(step));
      attempt_.monitor.update([&](ProcessStatus& status) { status.rows += step.rows; });
    }
    if (!stop.stop_requested()) attempt_.lanes.end_attempt(lane, true);
  }

  bool await_room(unsigned lane, const std::stop_token& stop) {
    for (const auto deadline = SteadyClock::now() + kLongestStall; !attempt_.lanes.has_room(lane);) {
      if (!sleep_unless_stopped(10ms, stop)) return false;
      if (SteadyClock::now() < deadline) continue;
      throw Error(kServerBusy, fmt::format("Replicat {} takes no rows", attempt_.request.replicat),
                  "The snapshot was given up, so that the source can vacuum.", "The load goes on when Replicat does.");
    }
    return true;
  }

  trail::LoadStep with_progress(trail::LoadStep step) const {
    step.sent_rows = sent_rows_;
    step.sent_bytes = sent_bytes_;
    step.total_bytes = total_bytes_;
    return step;
  }

  const LoadAttempt& attempt_;
  std::stop_token stop_;
  Sent& sent_ = attempt_.lanes.sent();
  std::map<TableId, const trail::LoadTable*> requested_;
  std::vector<CopiedTable> tables_;           // parallel to sent_.tables
  std::vector<mapping::CapturedForm> forms_;  // and so are these
  std::map<TableId, ChangedKeys> replaced_;
  std::uint64_t total_bytes_ = 0;
  std::atomic<std::uint64_t> sent_bytes_ = 0;
  std::atomic<std::uint64_t> sent_rows_ = 0;
};

}  // namespace

void send_load(const LoadAttempt& attempt, const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [&] { attempt.snapshot.interrupt(); });
  Sender(attempt, stop).run();
}

}  // namespace cairn::extract
