#include "extract/spool.h"

#include <fmt/core.h>

#include <boost/iostreams/concepts.hpp>
#include <boost/iostreams/filter/zstd.hpp>
#include <boost/iostreams/filtering_streambuf.hpp>

#include "common/bytes.h"
#include "common/crypto.h"
#include "common/error.h"

namespace cairn::extract {
namespace {

namespace io = boost::iostreams;

constexpr std::streamsize kBufferBytes = 128 << 10;

struct Envelope {
  Spool::TransactionId subtransaction;
  std::uint64_t size;
};

// Writes through File, whose errors name the path and the cause.
struct AppendTo : io::sink {
  File* file;
  std::string_view key;

  std::streamsize write(const char* bytes, std::streamsize size) const {
    const std::uint64_t end = file->size();
    std::string chunk;
    put_fixed<std::uint32_t>(chunk, size + kSealBytes);
    file->write_at(end, chunk + seal(key, {bytes, static_cast<std::size_t>(size)}, std::to_string(end)));
    return size;
  }
};

// It ends early at a chunk that is not as it was written.
struct ReadFrom : io::source {
  const File* file;
  std::string_view key;
  std::uint64_t offset = 0;
  std::string chunk;

  std::streamsize read(char* into, std::streamsize room) {
    if (chunk.empty()) {
      std::string sealed(sizeof(std::uint32_t), '\0');
      const std::uint64_t start = offset;
      offset += file->read_at(offset, sealed);
      sealed.resize(std::min<std::uint64_t>(ByteReader(sealed).fixed<std::uint32_t>(), file->size()));
      offset += file->read_at(offset, sealed);
      chunk = unseal(key, sealed, std::to_string(start)).value_or("");
    }
    const std::size_t size = chunk.copy(into, room);
    chunk.erase(0, size);
    return size == 0 ? -1 : static_cast<std::streamsize>(size);
  }
};

}  // namespace

// Each block is a zstd frame of its own, so that only one compressor is alive however many transactions are open.
struct Spool::Block {
  Block(const Path& path, std::string_view key, Spooled& owner) : spooled(owner), file(path, File::Mode::write) {
    out.push(io::zstd_compressor(io::zstd::best_speed, kBufferBytes), kBufferBytes);
    out.push(AppendTo{{}, &file, key}, kBufferBytes);
  }

  Spooled& spooled;
  File file;
  io::filtering_ostreambuf out;
};

Spool::Spool(Path folder) : folder_(std::move(folder)), key_(random_bytes(kKeyBytes)) {
  remove_all(folder_);
  create_directories(folder_);
}

Spool::~Spool() {
  block_.reset();
  std::error_code ignored;
  remove_all(folder_, ignored);
}

void Spool::open_block(TransactionId transaction) {
  block_ = std::make_unique<Block>(path_of(transaction), key_, transactions_[transaction]);
}

void Spool::append(TransactionId subtransaction, std::string_view message) {
  const Envelope envelope{subtransaction, message.size()};
  block_->out.sputn(reinterpret_cast<const char*>(&envelope), sizeof envelope);
  block_->out.sputn(message.data(), std::ssize(message));
  ++block_->spooled.messages;
}

void Spool::close_block() {
  io::close(block_->out);
  block_.reset();
}

void Spool::roll_back(TransactionId transaction, TransactionId subtransaction) {
  if (transaction == subtransaction) {
    forget(transaction);
  } else if (const auto found = transactions_.find(transaction); found != transactions_.end()) {
    found->second.rolled_back.insert(subtransaction);
  }
}

void Spool::clear() {
  block_.reset();
  while (!transactions_.empty()) forget(transactions_.begin()->first);
}

void Spool::replay(TransactionId transaction, const std::function<void(std::string_view)>& consume) {
  if (!transactions_.contains(transaction)) throw Malformed("a transaction commits that was never streamed");
  const Spooled& spooled = transactions_.at(transaction);
  const File file(path_of(transaction), File::Mode::read);
  io::filtering_istreambuf in;
  in.push(io::zstd_decompressor(kBufferBytes), kBufferBytes);
  in.push(ReadFrom{{}, &file, key_}, kBufferBytes);
  const auto read = [&](void* into, std::uint64_t size) {
    if (in.sgetn(static_cast<char*>(into), static_cast<std::streamsize>(size)) == static_cast<std::streamsize>(size)) {
      return;
    }
    throw Error(kFileFormat, fmt::format("\"{}\" is cut short", file.path().string()), "",
                "Start Extract again: the source sends the transaction once more.");
  };

  std::string message;
  // The count, not the end of the file, says when all has been read: a write that was lost must not go unnoticed.
  for (std::uint64_t i = 0; i < spooled.messages; ++i) {
    Envelope envelope{};
    read(&envelope, sizeof envelope);
    message.resize(envelope.size);
    read(message.data(), message.size());
    if (!spooled.rolled_back.contains(envelope.subtransaction)) consume(message);
  }
  forget(transaction);
}

Path Spool::path_of(TransactionId transaction) const { return folder_ / fmt::format("{}.zst", transaction); }

void Spool::forget(TransactionId transaction) {
  transactions_.erase(transaction);
  remove(path_of(transaction));
}

}  // namespace cairn::extract
