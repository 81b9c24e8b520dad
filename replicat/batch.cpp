#include "replicat/batch.h"

namespace cairn::replicat {

std::string_view Arena::keep(std::string_view bytes) {
  if (bytes.empty()) return {};
  auto* copy = static_cast<char*>(memory_->allocate(bytes.size(), 1));
  bytes_ += bytes.copy(copy, bytes.size());
  return {copy, bytes.size()};
}

void Batch::add(const Route& route, std::uint64_t transaction, const Change& change) {
  changes.push_back({{change.operation, arena.keep(change.before), arena.keep(change.after)}, &route, transaction});
}

Batch Batch::split_off(std::size_t first) {
  Batch rest;
  for (std::size_t i = first; i < changes.size(); ++i) rest.add(*changes[i].route, changes[i].transaction, changes[i]);
  changes.resize(first);
  return rest;
}

}  // namespace cairn::replicat
