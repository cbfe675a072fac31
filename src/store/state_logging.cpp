// The writer's side of the item log, and the leases of tickets.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>
#include <sstream>
#include <utility>

#include "base/format.h"
#include "store/state_impl.h"

namespace askwhen {
namespace {

// A power loss counts the unused part of a reservation at the maximum loss, whereas each renewal costs a sync.
constexpr std::uint64_t min_reservation_size = 32;
/// A fast stream also reserves the items that arrive in this interval, which bounds the rate of syncs.
constexpr std::chrono::duration<double> reservation_interval = std::chrono::milliseconds(100);
/// Limits those additional items to this fraction of the loss that the limit allows so far.
constexpr double max_reserved_loss_fraction = 0.125;

}  // namespace

void State::Impl::buffer_last_item(const Item& item) {
  encode_logged_item(buffered_log_records, get_learner().get_item_count(), last_event_id,
                     LearnerRecovery(get_learner()).get_last_outcome(), item);
}

bool State::Impl::needs_reservation(std::uint64_t item_number) const {
  return sidecar && (log_reference.log_id == 0 ||
                     (task.settings.goal.max_loss && item_number > log_reference.reserved_item_count));
}

// Renewing at half of the size lets the commits of queries carry most renewals.
void State::Impl::reserve_items() {
  const std::uint64_t item_count = get_learner().get_item_count();
  if (!needs_reservation(item_count + std::max(reservation_size_, min_reservation_size) / 2)) return;
  begin_write();
  if (log_reference.log_id == 0) {
    std::random_device device;
    log_reference.log_id = std::uniform_int_distribution<std::uint64_t>(1)(device);
    sidecar->clear_contents();
    log_offset = 0;
    buffered_log_records.insert(0, encode_log_header(log_reference.log_id));
  }
  write_buffered_log_records();
  if (const GoalSettings& goal = task.settings.goal; goal.max_loss) {
    sidecar->sync_contents();
    const Clock::time_point now = Clock::now();
    const auto new_item_count = static_cast<double>(item_count - std::min(item_count, last_reservation_item_count_));
    const double interval_item_count = new_item_count * (reservation_interval / (now - last_reservation_time_));
    const double allowed_loss = *goal.max_loss / goal.loss_cap.value_or(1) * static_cast<double>(item_count);
    reservation_size_ = min_reservation_size + static_cast<std::uint64_t>(std::fmin(
                                                   interval_item_count, max_reserved_loss_fraction * allowed_loss));
    last_reservation_item_count_ = item_count;
    last_reservation_time_ = now;
    log_reference.reserved_item_count = item_count + reservation_size_;
  }
  journal.write_note(streaming_note, log_reference.format_note());
}

void State::Impl::write_buffered_log_records() {
  if (buffered_log_records.empty()) return;
  sidecar->append_bytes(buffered_log_records);
  file_version.log_size = log_offset += buffered_log_records.size();
  buffered_log_records.clear();
}

void State::Impl::publish_items() {
  if (buffered_log_records.empty()) return;
  if (!needs_reservation(get_learner().get_item_count())) {
    write_buffered_log_records();
    return;
  }
  begin_write();
  commit_transaction();
}

std::vector<Ticket> State::Impl::read_leased_tickets() {
  std::vector<Ticket> tickets;
  std::istringstream numbers(journal.read_note(leased_tickets_note).value_or(""));
  for (std::uint64_t number = 0; numbers >> number;) {
    if (get_learner().get_pending_queries().contains(Ticket{number})) tickets.push_back(Ticket{number});
  }
  return tickets;
}

// A withdrawal ends the guarantee of a break-even rule, which tolerates a query that stays pending.
void State::Impl::withdraw_abandoned_tickets() {
  if (task.settings.goal.break_even == true || get_learner().get_pending_queries().empty()) return;
  for (const Ticket ticket : read_leased_tickets()) {
    if (!std::ranges::contains(own_leased_tickets, ticket) && !sidecar->is_leased_by_other_writer(ticket))
      close_query(ticket, Event::Kind::query_withdrawn);
  }
}

void State::lease_ticket(Ticket ticket) {
  Impl& impl = *impl_;
  if (impl.access != Access::shared) return;
  impl.begin_write();
  std::string note = std::to_string(std::to_underlying(ticket));
  for (const Ticket other_ticket : impl.read_leased_tickets())
    note += std::format(" {}", std::to_underlying(other_ticket));
  set_note(Impl::leased_tickets_note, note);
  impl.sidecar->acquire_lease(ticket);
  impl.own_leased_tickets.push_back(ticket);
}

}  // namespace askwhen
