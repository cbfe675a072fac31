#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "learner/learner_recovery.h"
#include "store/database.h"
#include "store/journal.h"

namespace askwhen {

/// The facts tier of a checkpoint, which is stored in SQL columns and changes only by a migration.
struct CheckpointFacts {
  std::string task_json;
  Schema schema;
  LearnerFacts learner;
  /// The checkpoint includes the events up to and including this event id.
  std::int64_t last_event_id = 0;
};

/// The archived fields of a model, a rule, a goal or the loss estimator.
struct StoredComponent {
  std::uint32_t layout_version = 0;
  Snapshot fields;
};

/// Components by name: "model", "rule", "goal" or "loss_estimator".
using StoredComponents = std::map<std::string, StoredComponent, std::less<>>;

/// A snapshot of a learner after a given journal event.
struct Checkpoint {
  CheckpointFacts facts;
  StoredComponents accounts;
  StoredComponents cache;
};

void create_checkpoint_tables(Database& database);

/// Replaces the stored checkpoint. Call it inside a transaction.
void write_checkpoint(Database& database, const Checkpoint& checkpoint);

/// Returns the checksum of the stored facts, which identifies the checkpoint.
std::int64_t read_checkpoint_checksum(Database& database);

/// Reads the facts, except the pending queries. Throws InputError if they are corrupt.
CheckpointFacts read_checkpoint_facts(Database& database);

/// Throws InputError if the facts or the accounts are corrupt. A missing or corrupt cache is returned empty.
Checkpoint read_checkpoint(Database& database, Journal& journal);

}  // namespace askwhen
