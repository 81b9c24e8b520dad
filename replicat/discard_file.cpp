#include "replicat/discard_file.h"

#include "common/language/scanner.h"
#include "common/log.h"
#include "common/text.h"

namespace cairn::replicat {
namespace {

constexpr std::string_view kHeading = "Discard ";

}  // namespace

DiscardCopy::DiscardCopy(DiscardFile file, Target& target, CheckpointKey key)
    : file_(std::move(file)), target_(target), key_(std::move(key)) {
  if (!is_regular_file(file_.path)) return;
  const std::string text = read_file(file_.path);
  if (!text.empty() && !text.starts_with(kHeading)) {
    throw Error(kAlreadyExists, fmt::format("{} is not one of Cairn's discard files", file_.path.string()), "",
                "Move it away, or give DISCARDFILE another name.");
  }
  if (!file_.appends) {
    remove_file(file_.path);
    return;
  }
  bytes_ = text.size();
  for_each_line(text, [&](std::string_view line) {
    if (line.starts_with(kHeading)) earlier_headings_.emplace(line);
  });
}

void DiscardCopy::catch_up(std::uint64_t count) {
  if (is_full_ || std::exchange(count_, count) == count) return;
  std::string text;
  target_.read_discards(key_, last_number_, [&](const Discard& discard) {
    last_number_ = discard.number;
    const std::string heading = fmt::format("{}{}, at {}", kHeading, discard.number, format_utc(discard.time));
    if (is_full_ || earlier_headings_.contains(heading)) return;
    const std::string entry = fmt::format("{}\n  {} of {}, mapped to {}\n  Error {}: {}\n  Before: {}\n  After: {}\n\n",
                                          heading, upper(discard.operation), discard.source, discard.target,
                                          discard.state, discard.message, discard.before, discard.after);
    is_full_ = bytes_ + text.size() + entry.size() > file_.most_bytes;
    if (!is_full_) text += entry;
  });
  if (is_full_) log::warning("{} is full. \"cairn discards\" lists them all.", file_.path.string());
  if (text.empty()) return;
  File(file_.path, File::Mode::write).write_at(bytes_, text);
  bytes_ += text.size();
}

}  // namespace cairn::replicat
