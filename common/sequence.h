// Where a sequence stands.
#pragma once

#include "common/table.h"

namespace cairn {

struct SequenceValue {
  TableName name;
  std::int64_t value = 0;
  bool issued = true;  // otherwise `value` is the next one to be issued
  bool operator==(const SequenceValue&) const = default;
};

}  // namespace cairn
