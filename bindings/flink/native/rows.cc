// Snapshots, readers and writers. Java calls each reader or writer from one thread at a time.
#include <array>
#include <cstring>
#include <limits>

#include "bindings/flink/native/border.h"

namespace tidemark::jni {
namespace {

constexpr size_t kKeptBytes = size_t{1} << 20;  // A larger buffer goes once its row has.

struct SnapshotHandle final : Handle {
  Owned<tidemark_snapshot, tidemark_snapshot_free> snapshot;
};

struct ReaderHandle final : Handle {
  Owned<tidemark_writer, tidemark_writer_free> writer;
  Owned<tidemark_reader, tidemark_reader_free> of_snapshot;
  const tidemark_reader* reader = nullptr;
  Owned<tidemark_buffer, tidemark_buffer_free> result;
  std::string batch;
};

void NewResult(JNIEnv* env, ReaderHandle& handle) {
  tidemark_buffer* buffer = nullptr;
  Check(env, tidemark_buffer_new(&buffer));
  handle.result.reset(buffer);
}

// A copy of part of an array, on the stack if it is small. Java has checked the bounds.
class Copied {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): clearing it would cost more than a get.
  Copied(JNIEnv* env, jbyteArray array, jint from, jint size) : size_(static_cast<size_t>(size)) {
    if (size_ > small_.size()) large_ = std::make_unique_for_overwrite<char[]>(size_);
    env->GetByteArrayRegion(array, from, size, reinterpret_cast<jbyte*>(data()));
  }

  char* data() { return large_ ? large_.get() : small_.data(); }
  tidemark_slice slice() { return {data(), size_}; }

 private:
  size_t size_;
  std::unique_ptr<char[]> large_;
  std::array<char, 2048> small_;
};

void AppendRow(const tidemark_row& row, std::string& batch) {
  const std::array sizes = {static_cast<uint32_t>(row.key.size),
                            static_cast<uint32_t>(row.value.size)};
  batch.append(reinterpret_cast<const char*>(sizes.data()), sizeof sizes);
  batch.append(View(row.key)).append(View(row.value));
}

}  // namespace

TIDEMARK_NATIVE(jlong, newSnapshot, jlong store) {
  return AtBorder(env, [&] {
    auto handle = NewChildOf<SnapshotHandle>(From<Handle>(store));
    tidemark_snapshot* snapshot = nullptr;
    Check(env,
          tidemark_store_new_snapshot(From<StoreHandle>(store).store.get(), nullptr, &snapshot));
    handle->snapshot.reset(snapshot);
    return ToHandle(std::move(handle));
  });
}

TIDEMARK_NATIVE(jlong, newReader, jlong snapshot, jbyteArray table) {
  return AtBorder(env, [&] {
    auto handle = NewChildOf<ReaderHandle>(From<Handle>(snapshot));
    NewResult(env, *handle);
    tidemark_reader* reader = nullptr;
    Check(env, tidemark_snapshot_read(From<SnapshotHandle>(snapshot).snapshot.get(),
                                      Slice(FromJava(env, table)), &reader));
    handle->of_snapshot.reset(reader);
    handle->reader = reader;
    return ToHandle(std::move(handle));
  });
}

TIDEMARK_NATIVE(jlong, newWriter, jlong store, jbyteArray table, jint begin, jint end,
                jlong first_epoch) {
  return AtBorder(env, [&] {
    auto handle = NewChildOf<ReaderHandle>(From<Handle>(store));
    NewResult(env, *handle);
    const OwnedVnodes vnodes = VnodeRange(env, begin, end);
    const tidemark_writer_options options{sizeof options, vnodes.get(),
                                          static_cast<uint64_t>(first_epoch)};
    tidemark_writer* writer = nullptr;
    Check(env, tidemark_store_new_writer(From<StoreHandle>(store).store.get(),
                                         Slice(FromJava(env, table)), &options, &writer));
    handle->writer.reset(writer);
    handle->reader = tidemark_writer_reader(writer);
    return ToHandle(std::move(handle));
  });
}

// The value's size, or -1. It is copied if it fits.
TIDEMARK_NATIVE(jint, get, jlong reader, jchar vnode, jbyteArray bytes, jint from, jint key_size,
                jbyteArray into, jint room) {
  return AtBorder(env, [&] {
    ReaderHandle& handle = From<ReaderHandle>(reader);
    Copied key(env, bytes, from, key_size);
    tidemark_row row;
    Check(env, tidemark_reader_get(handle.reader, vnode, key.slice(), handle.result.get(), &row));
    if (!row.found) return -1;
    const auto size = static_cast<jint>(row.value.size);
    if (size <= room)
      env->SetByteArrayRegion(into, 0, size, reinterpret_cast<const jbyte*>(row.value.data));
    if (row.value.size > kKeptBytes) NewResult(env, handle);
    return size;
  });
}

// Null if there is no row. Otherwise a byte that says whether more may follow, and then for each
// row the sizes of its key and its value, and those two.
TIDEMARK_NATIVE(jbyteArray, scan, jlong reader, jchar vnode, jbyteArray bytes, jint from,
                jint prefix_size, jbyteArray start, jint most_rows, jint most_bytes) {
  return AtBorder(env, [&]() -> jbyteArray {
    ReaderHandle& handle = From<ReaderHandle>(reader);
    Copied prefix(env, bytes, from, prefix_size);
    const std::string first_key = start == nullptr ? "" : FromJava(env, start);
    tidemark_scan_options options{};
    options.struct_size = sizeof options;
    options.prefix = prefix.slice();
    options.from = Slice(first_key);
    options.has_limit = most_rows < std::numeric_limits<jint>::max();
    if (options.has_limit) options.limit = static_cast<uint64_t>(most_rows);
    tidemark_iterator* rows = nullptr;
    Check(env, tidemark_reader_scan_vnode(handle.reader, vnode, &options, &rows));
    const Owned<tidemark_iterator, tidemark_iterator_free> owned(rows);

    std::string& batch = handle.batch;
    batch.assign(1, '\1');
    for (jint count = 0; count < most_rows && std::ssize(batch) <= most_bytes; ++count) {
      tidemark_row row;
      Check(env, tidemark_iterator_next(rows, &row));
      if (!row.found) {
        batch[0] = '\0';
        break;
      }
      AppendRow(row, batch);
    }
    jbyteArray array = batch.size() == 1 ? nullptr : ToJava(env, batch);
    if (batch.capacity() > kKeptBytes) std::string().swap(batch);
    return array;
  });
}

TIDEMARK_NATIVE(jlong, timeWatermark, jlong reader, jchar vnode) {
  return AtBorder(env, [&] {
    const ReaderHandle& handle = From<ReaderHandle>(reader);
    tidemark_bound bound{};
    bool found = false;
    Check(env,
          tidemark_reader_get_watermark(handle.reader, vnode, handle.result.get(), &bound, &found));
    return found && bound.is_time ? bound.time : std::numeric_limits<jlong>::min();
  });
}

// The value follows the key.
TIDEMARK_NATIVE(void, write, jlong writer, jint kind, jchar vnode, jbyteArray bytes, jint from,
                jint key_size, jint value_size, jlong time) {
  AtBorder(env, [&] {
    Copied row(env, bytes, from, key_size + value_size);
    const tidemark_write write{{row.data(), static_cast<size_t>(key_size)},
                               {row.data() + key_size, static_cast<size_t>(value_size)},
                               time,
                               static_cast<uint32_t>(kind),
                               vnode};
    Check(env, tidemark_writer_apply(From<ReaderHandle>(writer).writer.get(), &write, 1, nullptr));
  });
}

TIDEMARK_NATIVE(void, seal, jlong writer, jlong epoch, jboolean has_watermark, jlong time) {
  AtBorder(env, [&] {
    const tidemark_watermark watermark{nullptr, {{}, time, /*is_time=*/true}};
    const tidemark_seal_options options{sizeof options, &watermark, has_watermark};
    Check(env, tidemark_writer_seal(From<ReaderHandle>(writer).writer.get(),
                                    static_cast<uint64_t>(epoch), &options));
  });
}

TIDEMARK_NATIVE(void, discard, jlong writer) {
  AtBorder(env,
           [&] { Check(env, tidemark_writer_discard(From<ReaderHandle>(writer).writer.get())); });
}

}  // namespace tidemark::jni
