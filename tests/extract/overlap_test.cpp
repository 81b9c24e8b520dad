#include "extract/overlap.h"

#include "support.h"

namespace cairn::test {

using extract::Overlap;

constexpr trail::Landmark kLast{Csn{500}, Timestamp{7}};
constexpr Csn kTrailEnd{600};

TEST_CASE("a source that was told of the trail's end has nothing to prove") {
  CHECK(Overlap(kTrailEnd, kLast, kTrailEnd).proven());
  CHECK(Overlap(Csn{100}, {kTrailEnd}, kTrailEnd).proven());  // the trail begins there
}

TEST_CASE("a source that has forgotten confirmations must send the last commit again, and no other") {
  Overlap overlap(Csn{100}, kLast, kTrailEnd);
  REQUIRE(overlap.start() == kLast.position);
  const auto restored = Contains("restored to an earlier time");
  SECTION("it does") {
    overlap.repeated({Csn{300}, Timestamp{6}});  // a bulk read begins at the slot
    overlap.repeated(kLast);
    overlap.reached(Csn{599});
    CHECK_FALSE(overlap.proven());
    overlap.reached(kTrailEnd);
    CHECK(overlap.proven());
  }
  SECTION("it has none") {
    CHECK_THAT(error_of([&] { overlap.reached(Csn{700}); }), restored);
  }
  SECTION("it has another at the very same place") {
    CHECK_THAT(error_of([&] { overlap.repeated({kLast.position, Timestamp{8}}); }), restored);
  }
  SECTION("it has one where the trail has only progress") {
    overlap.repeated(kLast);
    CHECK_THAT(error_of([&] { overlap.repeated({Csn{560}, Timestamp{8}}); }), restored);
  }
}

TEST_CASE("a source that was told of the last commit must have none in the idle stretch after it") {
  Overlap overlap(Csn{550}, kLast, kTrailEnd);
  CHECK(overlap.start() == Csn{550});
  CHECK_THAT(error_of([&] { overlap.repeated({Csn{560}, Timestamp{8}}); }), Contains("restored"));
  overlap.reached(kTrailEnd);
  CHECK(overlap.proven());
}

}  // namespace cairn::test
