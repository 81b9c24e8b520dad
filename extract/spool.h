// Holds, compressed on disk, the messages of transactions that the source streams before they commit.
// Spools need not survive a crash: the source sends an unfinished transaction again.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "common/file.h"

namespace cairn::extract {

class Spool {
 public:
  using TransactionId = std::uint64_t;

  // Empties the folder, as does the destructor.
  explicit Spool(Path folder);
  Spool(const Spool&) = delete;
  ~Spool();

  // Transactions arrive in interleaved blocks.
  void open_block(TransactionId transaction);
  void append(TransactionId subtransaction, std::string_view message);
  void close_block();
  bool block_is_open() const { return block_ != nullptr; }

  // Forgets a savepoint's messages, or the whole transaction if both ids are equal.
  void roll_back(TransactionId transaction, TransactionId subtransaction);
  void clear();
  // Hands over the surviving messages in order, then forgets the transaction.
  void replay(TransactionId transaction, const std::function<void(std::string_view)>& consume);

 private:
  struct Block;
  struct Spooled {
    std::uint64_t messages = 0;
    std::set<TransactionId> rolled_back;
  };

  Path path_of(TransactionId transaction) const;
  void forget(TransactionId transaction);

  Path folder_;
  std::string key_;  // no other process reads the files, so it is never stored
  std::map<TransactionId, Spooled> transactions_;
  std::unique_ptr<Block> block_;
};

}  // namespace cairn::extract
