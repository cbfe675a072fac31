#include "session/ticket_numbering.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <ranges>
#include <sstream>
#include <tuple>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"

namespace askwhen {
namespace {

/// The note lists the `first_ticket` and `first_number` of each range but the first. It exists, possibly empty, once
/// the state has had a watermark.
constexpr std::string_view ticket_ranges_note = "ticket_ranges";

/// An open watermark file. It stores its own inode number and creation time, so a copy of the file, which may be as
/// old as the backup, is invalid.
class WatermarkFile {
 public:
  explicit WatermarkFile(const std::filesystem::path& path)
      : descriptor_(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)) {
    // Processes that share the state must not interleave reading and writing the number.
    ::flock(descriptor_, LOCK_EX);
    struct statx status{};
    if (::statx(descriptor_, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status) != 0) return;
    if ((status.stx_mask & STATX_BTIME) == 0) status.stx_btime = {};
    fields_ = {.inode = status.stx_ino,
               .creation_time = status.stx_btime.tv_sec * 1'000'000'000 + status.stx_btime.tv_nsec};
  }
  WatermarkFile(const WatermarkFile&) = delete;
  WatermarkFile& operator=(const WatermarkFile&) = delete;
  ~WatermarkFile() {
    if (descriptor_ < 0) return;
    // Closing alone would leave the lock with a child that was forked in the meantime.
    ::flock(descriptor_, LOCK_UN);
    ::close(descriptor_);
  }

  std::optional<std::uint64_t> read_number() const {
    Fields stored;
    const bool is_valid = std::cmp_equal(::pread(descriptor_, &stored, sizeof stored, 0), sizeof stored) &&
                          stored.inode == fields_.inode && stored.creation_time == fields_.creation_time;
    return is_valid ? std::optional(stored.number) : std::nullopt;
  }

  void write_number(std::uint64_t number) {
    fields_.number = number;
    std::ignore = ::pwrite(descriptor_, &fields_, sizeof fields_, 0);
  }

 private:
  struct Fields {
    std::uint64_t inode = 0;
    std::int64_t creation_time = 0;
    std::uint64_t number = 0;
  };

  int descriptor_;
  Fields fields_;
};

/// Returns the Unix time in milliseconds. It exceeds every earlier number unless more than 1,000 tickets a second were
/// issued on average, and it fits the 15 digits of a spreadsheet.
std::uint64_t estimate_lost_watermark() {
  using namespace std::chrono;
  return static_cast<std::uint64_t>(duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count());
}

}  // namespace

TicketNumbering::TicketNumbering(const State& state) {
  const std::string text = state.get_note(ticket_ranges_note).value_or("");
  if (text.empty()) return;
  std::istringstream fields(text);
  for (Range range; fields >> range.first_ticket >> range.first_number;) ranges_.push_back(range);
}

std::uint64_t TicketNumbering::get_number(Ticket ticket) const {
  const std::uint64_t value = std::to_underlying(ticket);
  for (const Range& range : ranges_ | std::views::reverse) {
    if (range.first_ticket <= value) return value - range.first_ticket + range.first_number;
  }
  return 0;
}

std::optional<Ticket> TicketNumbering::find_ticket(std::uint64_t number) const {
  for (const Range& range : ranges_ | std::views::reverse) {
    if (range.first_number > number) continue;
    const Ticket ticket{number - range.first_number + range.first_ticket};
    if (get_number(ticket) == number) return ticket;
    break;
  }
  return std::nullopt;
}

Record TicketNumbering::renumber_record(Record record) const {
  if (record.ticket) record.ticket = Ticket{get_number(*record.ticket)};
  return record;
}

std::optional<Record> find_numbered_record(const State& state, std::uint64_t number) {
  return TicketNumbering(state).find_ticket(number).and_then([&](Ticket ticket) { return state.find_record(ticket); });
}

std::string format_unknown_ticket_error(std::uint64_t number) {
  return std::format("ticket {} was never issued, or is newer than the backup from which the state was restored",
                     number);
}

Ticket resolve_ticket_number(const State& state, std::uint64_t number) {
  const std::optional<Ticket> ticket = TicketNumbering(state).find_ticket(number);
  if (!ticket || std::to_underlying(*ticket) > state.get_learner().get_query_count())
    throw InputError(format_unknown_ticket_error(number));
  return *ticket;
}

TicketWatermark::TicketWatermark(const std::filesystem::path& state_path)
    : path_(std::filesystem::weakly_canonical(std::filesystem::absolute(state_path)).concat("-tickets")) {}

void TicketWatermark::skip_issued_numbers(State& state) {
  if (is_verified_) return;
  const std::optional<std::string> ranges = state.get_note(ticket_ranges_note);
  WatermarkFile file(path_);
  std::optional<std::uint64_t> watermark = file.read_number();
  if (!watermark) file.write_number(watermark.emplace(ranges ? estimate_lost_watermark() : 0));
  const std::uint64_t next_ticket = state.get_learner().get_query_count() + 1;
  if (TicketNumbering(state).get_number(Ticket{next_ticket}) <= *watermark) {
    state.set_note(ticket_ranges_note, std::format("{} {} {}", ranges.value_or(""), next_ticket, *watermark + 1));
  } else if (!ranges) {
    state.set_note(ticket_ranges_note, "");
  }
  state.commit();
  is_verified_ = true;
}

void TicketWatermark::store_number(std::uint64_t number) const {
  WatermarkFile file(path_);
  if (file.read_number() < number) file.write_number(number);
}

void TicketWatermark::store_last_number(const State& state) const {
  store_number(TicketNumbering(state).get_number(Ticket{state.get_learner().get_query_count()}));
}

}  // namespace askwhen
