#include "askwhen/rule.h"

namespace askwhen {

void PendingQuery::archive(Archive& archive) {
  archive("ticket", ticket)("item_number", item_number)("item", item);
  archive("prediction", prediction)("solution", solution)("probability", probability);
}

}  // namespace askwhen
