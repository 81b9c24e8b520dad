// The commit sequence number: the source's own name for a commit. For PostgreSQL it is the commit record's end LSN.
// Invariant: within one trail, a later commit of the source has a greater Csn. Extract's own transactions
// (sequence values, a load's steps) may repeat the one before.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cairn {

enum class Csn : std::uint64_t {};

// "0/16B3748"
std::string format_csn(Csn csn);
// Takes an LSN or a decimal number.
Csn parse_csn(std::string_view text);

}  // namespace cairn
