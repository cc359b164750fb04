/* cppcheck does not read other projects' headers. These are the macros of theirs that it cannot
 * parse our code without. */
#define JSON_INTEGER_FORMAT "lld"
#define json_array_foreach(array, index, value) \
  for ((index) = 0; ((value) = json_array_get(array, index)) != NULL; (index)++)
#define json_object_foreach(object, key, value) while (((value) = next_member(object, &(key))))
#define hwloc_bitmap_foreach_begin(index, bitmap) while (next_bit(bitmap, &(index)))
#define hwloc_bitmap_foreach_end()
