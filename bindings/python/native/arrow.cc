#include "bindings/python/native/arrow.h"

#include <array>
#include <cerrno>
#include <string>
#include <vector>

#include "base/text.h"
#include "bindings/python/native/arrow_abi.h"

namespace tidemark::python {
namespace {

// With one more row of any size, offsets still fit 32 bits.
constexpr size_t kArrowBatchBytes = size_t{4} << 20;
constexpr size_t kArrowBatchRows = size_t{64} << 10;

// Arrow's names for types, in the order of Field.
constexpr const char* kFieldTypes[] = {"l", "L", "g", "u", "z", "z"};

struct Column {
  template <typename Number>
  void Add(Number number) {
    data.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  void Add(std::string_view bytes) {
    data += bytes;
    offsets.push_back(static_cast<int32_t>(data.size()));
  }
  void Add(const std::string& bytes) { Add(std::string_view(bytes)); }
  bool has_offsets() const { return *type == 'u' || *type == 'z'; }

  std::string name = {};
  const char* type = "+s";  // A batch is a struct of the columns.
  std::string data = {};
  std::vector<int32_t> offsets = {0};
};

std::vector<Column> ColumnsOf(const Source& source) {
  std::vector<Column> columns = {{"vnode", "S"}};
  for (const Field field : source.keys.fields()) {
    columns.push_back(
        {internal::Cat("key_", columns.size() - 1), kFieldTypes[static_cast<size_t>(field)]});
  }
  if (source.keys.has_suffix()) columns.back().name = "suffix";
  if (source.keys.fields().empty()) columns.push_back({"key", "z"});
  columns.push_back({"value", "z"});
  if (source.has_times) columns.push_back({"time", "l"});
  return columns;
}

// What an ArrowSchema or an ArrowArray owns. A consumer may move a child out, and keep it longer.
template <typename Node>
struct Owned {
  explicit Owned(Column from) : column(std::move(from)) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    for (Node& child : children) {
      if (child.release != nullptr) child.release(&child);
    }
  }

  Column column;
  std::array<const void*, 3> buffers = {};  // The first would tell which are null.
  std::vector<Node> children;
  std::vector<Node*> pointers;
};

void Describe(Owned<ArrowSchema>& owned, size_t /*rows*/, ArrowSchema& schema) {
  schema.format = owned.column.type;
  schema.name = owned.column.name.c_str();
}

void Describe(Owned<ArrowArray>& owned, size_t rows, ArrowArray& array) {
  array.length = static_cast<int64_t>(rows);
  array.buffers = owned.buffers.data();
  array.n_buffers = 1;
  if (owned.column.has_offsets()) owned.buffers[array.n_buffers++] = owned.column.offsets.data();
  if (owned.children.empty()) owned.buffers[array.n_buffers++] = owned.column.data.data();
}

template <typename Node>
Node Export(Column column, std::vector<Column> children, size_t rows) {
  auto owned = std::make_unique<Owned<Node>>(std::move(column));
  owned->children.reserve(children.size());
  for (Column& child : children) {
    owned->pointers.push_back(
        &owned->children.emplace_back(Export<Node>(std::move(child), {}, rows)));
  }
  Node node;
  Describe(*owned, rows, node);
  node.n_children = static_cast<int64_t>(children.size());
  node.children = owned->pointers.data();
  node.private_data = owned.release();
  node.release = [](Node* self) {
    delete static_cast<Owned<Node>*>(self->private_data);
    self->release = nullptr;
  };
  return node;
}

class Stream {
 public:
  explicit Stream(std::shared_ptr<Cursor<Iterator>> cursor) : cursor_(std::move(cursor)) {}

  static Stream& Of(ArrowArrayStream* stream) {
    return *static_cast<Stream*>(stream->private_data);
  }

  // An errno value. A failure is final.
  template <typename Node>
  int Give(Node& node) {
    try {
      if (error_.empty()) Fill(node);
      return error_.empty() ? 0 : EIO;
    } catch (const std::bad_alloc&) {
      error_ = "out of memory";  // Short enough to need none.
      return ENOMEM;
    }
  }

  const char* error() const { return error_.c_str(); }

 private:
  void Fill(ArrowSchema& schema) const {
    schema = Export<ArrowSchema>({}, ColumnsOf(cursor_->source()), 0);
  }

  void Fill(ArrowArray& array) {
    std::vector<Column> columns = ColumnsOf(cursor_->source());
    size_t rows = 0;
    size_t bytes = 0;
    const absl::Status status = cursor_->Drain(kArrowBatchRows, [&](const Iterator& row) {
      ++rows;
      bytes += row.key().size() + row.value().size();
      return AddRow(row, columns) && bytes < kArrowBatchBytes;
    });
    if (!status.ok()) Fail(status);
    array = rows == 0 || !error_.empty() ? ArrowArray()
                                         : Export<ArrowArray>({}, std::move(columns), rows);
  }

  bool AddRow(const Iterator& row, std::vector<Column>& columns) {
    const Source& source = cursor_->source();
    auto column = columns.begin();
    (column++)->Add(row.vnode());
    if (source.keys.fields().empty()) {
      (column++)->Add(row.key());
    } else if (!source.keys.Split(row.key(), KeyExtent::kWhole, values_)) {
      return Refuse(row, "does not fit the table's key format");
    }
    values_.resize(source.keys.fields().size(), std::string());  // A suffix may be missing.
    for (const FieldValue& value : values_) {
      if (*column->type == 'u' && !internal::IsUtf8(std::get<std::string>(value))) {
        return Refuse(row, "has a string that is not UTF-8");
      }
      std::visit([&](const auto& field) { (column++)->Add(field); }, value);
    }
    (column++)->Add(row.value());
    if (source.has_times) column->Add(row.time());
    return true;
  }

  bool Refuse(const Iterator& row, std::string_view why) {
    Fail(internal::InvalidArgument("the key ", internal::Quote(row.key().substr(0, 100)),
                                   " in vnode ", row.vnode(), " ", why,
                                   "; read the table with raw_keys=True"));
    return false;
  }

  // Scan.to_arrow reads the code back.
  void Fail(const absl::Status& status) { error_ = status.ToString(); }

  const std::shared_ptr<Cursor<Iterator>> cursor_;
  std::vector<FieldValue> values_;
  std::string error_;
};

}  // namespace

nb::object NewArrowStream(std::shared_ptr<Cursor<Iterator>> cursor) {
  auto rows = std::make_unique<Stream>(std::move(cursor));
  auto stream = std::make_unique<ArrowArrayStream>(ArrowArrayStream{
      .get_schema = [](ArrowArrayStream* self,
                       ArrowSchema* out) { return Stream::Of(self).Give(*out); },
      .get_next = [](ArrowArrayStream* self,
                     ArrowArray* out) { return Stream::Of(self).Give(*out); },
      .get_last_error = [](ArrowArrayStream* self) { return Stream::Of(self).error(); },
      .release =
          [](ArrowArrayStream* self) {
            delete &Stream::Of(self);
            self->release = nullptr;
          }});
  stream->private_data = rows.release();
  return nb::capsule(stream.release(), "arrow_array_stream", [](void* pointer) noexcept {
    const std::unique_ptr<ArrowArrayStream> unused(static_cast<ArrowArrayStream*>(pointer));
    if (unused->release != nullptr) WithoutGil([&] { unused->release(unused.get()); });
  });
}

}  // namespace tidemark::python
