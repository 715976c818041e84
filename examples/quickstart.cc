#include <tidemark/tidemark.h>

#include <iostream>

void Check(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

int main() {
  auto store = tidemark::Store::Open("clicks").value();  // A folder, or s3://bucket/prefix.
  Check(store->CreateTable("counts"));
  auto writer = store->NewWriter("counts").value();

  const tidemark::Vnode vnode = tidemark::VnodeOf("ada", 256);
  Check(writer.Put(vnode, "10:00/ada", "3"));
  Check(writer.Put(vnode, "10:01/ada", "5"));

  // At a barrier: expire every key below "10:01", and commit together with the input position.
  const tidemark::Epoch epoch = store->LastCommit().epoch + 1;
  Check(writer.Seal(epoch, {.watermarks = {{.bound = "10:01"}}}));
  Check(store->Commit(epoch, {.metadata = "offset:8"}));

  auto rows = writer.Scan(vnode);
  for (; rows.Valid(); rows.Next()) std::cout << rows.key() << " = " << rows.value() << "\n";
  Check(rows.status());  // It printed: 10:01/ada = 5
}
