// The resources that only show something, besides groups and flows.
#include <cmath>

#include "common/deployment/record.h"
#include "common/text.h"
#include "tools/admin/connections.h"
#include "tools/admin/groups.h"
#include "tools/logdump/print.h"
#include "tools/logdump/segment_view.h"
#include "tools/service/lookout.h"
#include "tools/service/route.h"
#include "tools/service/tokens.h"

namespace cairn::service {
namespace {

constexpr std::uint64_t kTailBytes = 128 << 10;
constexpr std::uint64_t kMostRecords = 1000;
constexpr std::size_t kMostValueBytes = 2000;
constexpr int kMostSegmentsSearched = 4;

json::array last_lines(const Path& path) {
  if (!exists(path)) return {};
  const File file(path, File::Mode::read);
  const std::uint64_t start = file.size() - std::min(file.size(), kTailBytes);
  std::string text(kTailBytes, '\0');
  text.resize(file.read_at(start, text));
  return lines_of(std::string_view(text).substr(start > 0 ? text.find('\n') + 1 : 0));
}

trail::Trail trail_of(const Call& call) {
  trail::Trail trail = admin::trail_named(call.deployment, call.name());
  if (!trail.exists()) throw admin::no_such_trail(trail.name());
  return trail;
}

json::object with_values_cut(json::object record) {
  for (const char* image : {"before", "after"}) {
    if (!record.contains(image)) continue;
    for (auto& [column, value] : record[image].as_object()) {
      if (!value.is_string() || value.as_string().size() <= kMostValueBytes) continue;
      const std::string_view text = value.as_string();
      std::size_t end = kMostValueBytes;
      while (end > 0 && (text[end] & 0xc0) == 0x80) --end;
      value = fmt::format("{}… ({})", text.substr(0, end), format_bytes(text.size()));
    }
  }
  return record;
}

// A truncate comes as one change per table.
void add_records(const trail::Record& record, trail::Location place, const std::optional<NamePattern>& only,
                 json::array& records) {
  for (const trail::Record& one : logdump::one_per_table(record)) {
    if (!only || (one.kind == trail::RecordKind::change && only->matches(*one.table)))
      records.emplace_back(with_values_cut(logdump::record_json(one, place)));
  }
}

}  // namespace

json::value tokens(const Call& call) {
  const auto minutes = parse_number<int>(call.text("/minutes", std::to_string(kUsualTokenMinutes)));
  if (minutes < 1 || minutes > kMostTokenMinutes)
    throw Error(kUsage, fmt::format("\"minutes\" must be from 1 to {}", kMostTokenMinutes));
  const IssuedToken token = issue_token(call.user, std::chrono::minutes(*minutes));
  return {{"token", token.text},
          {"expires", format_utc(token.expires)},
          {"user", call.user.name},
          {"role", role_name(call.user.role)}};
}

json::value session(const Call& call) {
  return {{"user", call.user.name},
          {"role", role_name(call.user.role)},
          {"version", CAIRN_VERSION},
          {"home", call.user.role == admin::Role::path ? "" : call.deployment.home().string()}};
}

json::value status(const Call& call) { return admin::overview_json(call.deployment, call.lookout->overview()); }

json::value history(const Call& call) {
  const auto since =
      static_cast<std::int64_t>(std::min<std::uint64_t>(call.query_number("since", 0), INT64_MAX / 2000));
  json::array samples;
  for (const Sample& sample : call.lookout->samples_after(Timestamp{1000 * since + 999})) {
    json::object processes;
    for (const auto& [name, lag, rate] : sample.readings)
      processes[name] = {{"lag_seconds", admin::seconds_json(lag)}, {"rows_per_second", std::llround(rate)}};
    samples.push_back({{"time", static_cast<std::int64_t>(sample.time) / 1000}, {"processes", processes}});
  }
  return json::object{{"samples", samples}};
}

json::value events(const Call& call) { return json::object{{"lines", last_lines(call.deployment.event_file())}}; }

json::value report(const Call& call) {
  const Group group = load_group(call.deployment, call.name());
  if (lower(call.values.at("report")) != group.name + ".rpt")
    throw Error(kNotFound, fmt::format("the report of {} is {}.rpt", group.title(), group.name));
  return json::object{{"lines", last_lines(call.deployment.report_file(group.name))}};
}

json::value audit(const Call& call) {
  json::array entries;
  for (const json::value& line : last_lines(call.deployment.audit_file())) {
    boost::system::error_code torn;
    json::value entry = json::parse(line.as_string(), torn, {}, {.allow_invalid_utf8 = true});
    if (!torn) entries.push_back(std::move(entry));
  }
  return json::object{{"entries", entries}};
}

json::value connections(const Call& call) {
  json::array items;
  for (const auto& [alias, address, secret, same_as, used_by] : admin::list_connections(call.deployment)) {
    items.push_back({{"name", alias.domain + '.' + alias.name},
                     {"alias", alias.name},
                     {"domain", alias.domain},
                     {"address", address},
                     {"secret", secret},
                     {"same_as", to_json(same_as)},
                     {"used_by", to_json(used_by)}});
  }
  return json::object{{"items", items}};
}

json::value trails(const Call& call) { return json::object{{"items", status(call).at("trails")}}; }

json::value trail_segments(const Call& call) {
  const trail::Trail trail = trail_of(call);
  json::array segments;
  for (const std::uint32_t number : trail.segments()) {
    try {
      const trail::SegmentReader segment(trail.segment_path(number));
      const trail::SegmentHeader& header = segment.header();
      segments.push_back({{"number", number},
                          {"bytes", segment.file().size()},
                          {"created", format_utc(header.created)},
                          {"first_transaction", header.follows.last_transaction + 1},
                          {"encrypted", !header.sealed_key.empty()}});
    } catch (const Error&) {
      if (exists(trail.segment_path(number))) throw;
    }
  }
  return {{"name", trail.name()}, {"transaction", trail.mark().last_transaction}, {"segments", segments}};
}

json::value trail_records(const Call& call) {
  const trail::Trail trail = trail_of(call);
  const trail::Location end = trail.mark().end;
  const std::uint64_t first = call.query_number("segment", 0);
  const std::uint64_t limit = std::clamp<std::uint64_t>(call.query_number("limit", 100), 1, kMostRecords);
  const auto only =
      call.values.contains("table") ? std::optional(NamePattern::parse_loosely(call.values.at("table"))) : std::nullopt;
  json::array records;
  json::value next;
  for (int searched = 0; const std::uint32_t number : trail.segments()) {
    if (number < first || number > end.segment || !next.is_null()) continue;
    if (++searched > kMostSegmentsSearched) {
      next = {{"segment", number}, {"offset", 0}, {"skip", 0}};
      continue;
    }
    logdump::SegmentView view(trail.segment_path(number), number == end.segment ? end.offset : UINT64_MAX);
    auto start = view.at_offset(number == first ? call.query_number("offset", 0) : 0);
    start.record = number == first ? call.query_number("skip", 0) : 0;
    view.visit_from(start, [&](const trail::Record& record, logdump::SegmentView::Position position) {
      const trail::Location place{number, view.offset_of(position)};
      if (records.size() >= limit) next = {{"segment", number}, {"offset", place.offset}, {"skip", position.record}};
      if (next.is_null()) add_records(record, place, only, records);
      return next.is_null();
    });
  }
  return {{"records", records}, {"next", next}};
}

}  // namespace cairn::service
