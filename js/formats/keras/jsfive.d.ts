// The parts of jsfive that the reader uses. Its public classes give every dataset as an Array of
// doubles, so we use those below them. scripts/lib/bundle.mjs resolves these modules.

declare module 'jsfive/esm/dataobjects.js' {
  export type Datatype = string | [kind: string, padding: number, characterSet: number];

  /** The header of a group or a dataset. */
  export class DataObjects {
    constructor(file: ArrayBuffer, address: number);
    readonly fh: ArrayBuffer;
    readonly is_dataset: boolean;
    readonly shape: number[];
    readonly dtype: Datatype;
    readonly chunks: number[];
    readonly filter_pipeline: Map<'filter_id', number>[] | null;
    readonly _chunk_address: number;
    _global_heaps: object;
    find_msg_type(type: number): Map<'offset_to_message', number>[];
    get_attributes(): Record<string, unknown>;
    iter_links(): Iterable<[name: string, target: number | string]>;
    _iter_links_btree_v1(tree: number, heap: number): Iterable<[string, number]>;
    _attr_value(type: Datatype, file: ArrayBuffer, count: number, offset: number): unknown[];
    _get_data_message_properties(
      offset: number,
    ): [version: number, rank: number, layout: number, offset: number];
  }
}

declare module 'jsfive/esm/misc-low-level.js' {
  export class SuperBlock {
    constructor(file: ArrayBuffer, address: number);
    readonly offset_to_dataobjects: number;
    readonly _contents: Map<'end_of_file_address', number>;
  }
  export class Heap {
    constructor(file: ArrayBuffer, address: number);
    get_object_name(offset: number): string;
  }
  export class SymbolTable {
    constructor(file: ArrayBuffer, address: number);
    readonly entries: Map<'link_name_offset' | 'object_header_address', number>[];
  }
}

declare module 'jsfive/esm/btree.js' {
  export interface ChunkKey {
    get(field: 'chunk_size' | 'filter_mask'): number;
    get(field: 'chunk_offset'): number[];
  }
  export class BTreeV1Groups {
    constructor(file: ArrayBuffer, address: number);
    symbol_table_addresses(): number[];
  }
  export class BTreeV1RawDataChunks {
    constructor(file: ArrayBuffer, address: number, rank: number);
    /** By their level in the tree. */
    readonly all_nodes: Map<
      number,
      {get(field: 'keys'): ChunkKey[]; get(field: 'addresses'): number[]}[]
    >;
  }
}

declare module 'jsfive/esm/filters.js' {
  export const Filters: Map<number, (chunk: ArrayBuffer, itemSize: number) => ArrayBuffer>;
}

declare module 'jsfive/esm/core.js' {
  export function dtype_getter(type: string): [getter: string, isBigEndian: boolean, size: number];
  export class DataView64 extends DataView<ArrayBufferLike> {
    constructor(buffer: ArrayBufferLike, offset?: number, length?: number);
    getUint64(offset: number, isLittleEndian: boolean): number;
  }
}
