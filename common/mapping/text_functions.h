// The functions on text. Positions count characters, so that none cuts one in two.
#pragma once

#include "common/mapping/expression.h"

namespace cairn::mapping {

struct ExpressionContext;

Datum concatenate(std::span<Datum> values);
Datum concatenate_starts(std::span<Datum> values);
Datum compare_texts(std::span<Datum> values);
Datum compare_starts(std::span<Datum> values);
Datum extract_text(std::span<Datum> values);
Datum find_text(std::span<Datum> values);
Datum text_length(std::span<Datum> values);
Datum substitute(std::span<Datum> values);
Datum in_capitals(std::span<Datum> values);
Datum justify(std::span<Datum> values);

template <bool kLeading, bool kTrailing>
Datum trim(std::span<Datum> values) {
  std::string& text = values[0].text;
  if (kTrailing) text.erase(text.find_last_not_of(' ') + 1);
  if (kLeading) text.erase(0, text.find_first_not_of(' '));
  return Datum::of(std::move(text));
}

Datum keyed_hash(std::span<Datum> values);
// Puts the key in the place of its file's name.
void prepare_keyed_hash(Expression& call, ExpressionContext& context);

}  // namespace cairn::mapping
