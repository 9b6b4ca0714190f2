// Reads the groups and attributes of an HDF5 file, and keeps a damaged one from hanging jsfive.
import {tensor, util} from '@tensorflow/tfjs-core';
import {BTreeV1Groups} from 'jsfive/esm/btree.js';
import {DataObjects} from 'jsfive/esm/dataobjects.js';
import type {Datatype} from 'jsfive/esm/dataobjects.js';
import {Heap, SuperBlock, SymbolTable} from 'jsfive/esm/misc-low-level.js';

import {messageOf} from '../../runtime/errors.js';
import type {Bytes, RoomCheck} from './bytes.js';
import {valuesOf} from './hdf5-values.js';
import {emptyGroup, groupAt} from './stored.js';
import type {Group} from './stored.js';

/** One step reads a few fields from one place. More means that it goes round in a circle. */
const MOST_READS = 8;
const UTF8 = 1;

class Header extends DataObjects {
  /** jsfive collects the links in a plain object, which loses the name `__proto__`. */
  override *_iter_links_btree_v1(tree: number, heap: number): Iterable<[string, number]> {
    const names = new Heap(this.fh, heap);
    for (const table of new BTreeV1Groups(this.fh, tree).symbol_table_addresses()) {
      for (const link of new SymbolTable(this.fh, table).entries) {
        const name = names.get_object_name(link.get('link_name_offset')!);
        yield [name, link.get('object_header_address')!];
      }
    }
  }

  /** Keras writes UTF-8 into strings that it declares as ASCII. */
  override _attr_value(type: Datatype, file: ArrayBuffer, count: number, at: number): unknown[] {
    if (count > file.byteLength) throw new Error('an attribute is longer than the file');
    const isText = type[0] === 'VLEN_STRING';
    return super._attr_value(isText ? ['VLEN_STRING', 0, UTF8] : type, file, count, at);
  }
}

export class Hdf5 {
  readonly root = emptyGroup();
  private readonly headers = new Map<Group, Header>();
  private readonly addresses = new Set<number>();
  private readonly globalHeaps = {};
  /** How often the current step has read from each place. */
  private readonly reads = new Map<number, number>();
  /** What all the datasets would take as tensors. */
  private claimedBytes = 0;

  constructor(
    private readonly bytes: Bytes,
    private readonly checkRoom: RoomCheck,
  ) {
    this.watchReads();
    const start = this.step(() => new SuperBlock(bytes.buffer, 0));
    const length = start._contents.get('end_of_file_address')!;
    if (length > bytes.length) {
      throw new Error(`the HDF5 data is cut short: it has ${bytes.length} of ${length} bytes`);
    }
    this.step(() => this.addGroup(this.root, this.headerAt(start.offset_to_dataobjects)));
    checkRoom(this.claimedBytes);
  }

  attributesOf(group: Group): Record<string, unknown> {
    return this.step(() => this.headers.get(group)?.get_attributes() ?? {});
  }

  /** jsfive takes the signature of every node, and every string, with `slice`. */
  private watchReads(): void {
    const {bytes, reads} = this;
    bytes.buffer.slice = (start = 0, end = bytes.length) => {
      const count = (reads.get(start) ?? 0) + 1;
      if (count > MOST_READS) throw new Error('its structure is cyclic');
      if (!(start <= bytes.length)) throw new Error('an address lies past its end');
      reads.set(start, count);
      return bytes.slice(start, end).buffer;
    };
  }

  private step<T>(read: () => T): T {
    this.reads.clear();
    try {
      return read();
    } catch (cause) {
      throw new Error(`the HDF5 data is damaged, or of an unknown kind: ${messageOf(cause)}`, {
        cause,
      });
    }
  }

  private headerAt(address: number | string): Header {
    if (typeof address === 'string' || this.addresses.has(address)) {
      throw new Error('two links lead to one object');
    }
    this.addresses.add(address);
    this.reads.clear();
    const header = new Header(this.bytes.buffer, address);
    header._global_heaps = this.globalHeaps;
    return header;
  }

  private addGroup(group: Group, header: Header): void {
    this.headers.set(group, header);
    for (const [name, address] of [...header.iter_links()]) {
      const member = this.headerAt(address);
      if (member.is_dataset) this.addArray(group, name, member);
      // On Windows, some releases of Keras joined the parts of a path with a backslash.
      else this.addGroup(groupAt(group, name.split('\\')), member);
    }
  }

  private addArray(group: Group, name: string, header: Header): void {
    const {shape} = header;
    this.claimedBytes += Float32Array.BYTES_PER_ELEMENT * util.sizeFromShape(shape);
    const values = () => this.step(() => valuesOf(header, this.bytes, this.checkRoom));
    group.arrays.set(name, {shape, read: () => tensor(values(), shape, 'float32')});
  }
}
