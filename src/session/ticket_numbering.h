#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "askwhen/state.h"

// A learner counts its tickets from 1, so a state that is restored from a backup repeats the tickets that were issued
// after the backup. Clients therefore see ticket numbers, which equal the tickets until a restore and then skip ahead.
namespace askwhen {

/// Converts between the tickets of a state and their numbers.
class TicketNumbering {
 public:
  explicit TicketNumbering(const State& state);

  std::uint64_t get_number(Ticket ticket) const;
  /// Returns std::nullopt for a skipped number. The result may be a ticket that is not yet issued.
  std::optional<Ticket> find_ticket(std::uint64_t number) const;
  /// Returns `record` with its ticket replaced by the ticket's number, for output.
  Record renumber_record(Record record) const;

 private:
  /// The tickets from `first_ticket` to the next range have consecutive numbers from `first_number`.
  struct Range {
    std::uint64_t first_ticket = 1;
    std::uint64_t first_number = 1;
  };

  std::vector<Range> ranges_ = {{.first_ticket = 1, .first_number = 1}};
};

/// Returns the record of the ticket with this `number`, or std::nullopt if `state` never issued that number.
std::optional<Record> find_numbered_record(const State& state, std::uint64_t number);

/// Returns the error message for a `number` that `find_numbered_record` does not find.
std::string format_unknown_ticket_error(std::uint64_t number);

/// Like `find_numbered_record`, but throws InputError for an unknown `number`.
Ticket resolve_ticket_number(const State& state, std::uint64_t number);

/// The highest ticket number that a state has issued. It is stored beside the state, in STATE-tickets, so that it
/// survives a restore of the state. An I/O error on that file never fails a request.
class TicketWatermark {
 public:
  explicit TicketWatermark(const std::filesystem::path& state_path);

  /// Skips the numbers that were issued after the backup, if `state` was restored from one. Call it before issuing a
  /// ticket. The first call commits, and later calls return immediately.
  void skip_issued_numbers(State& state);
  /// Makes the next `skip_issued_numbers` compare the state with the watermark again.
  void require_verification() { is_verified_ = false; }
  /// Raises the watermark to `number`, whose ticket must be committed. Concurrent calls can leave it lower by
  /// the tickets in flight, until the next call.
  void store_number(std::uint64_t number) const;
  /// Calls `store_number` for the last ticket of `state`.
  void store_last_number(const State& state) const;

 private:
  std::filesystem::path path_;
  bool is_verified_ = false;
};

}  // namespace askwhen
