// Reads the members of a zip file, and checks them against their checksums.
import {buf as crc32} from 'crc-32';
import {unzipSync} from 'fflate';
import type {UnzipFileInfo, Unzipped} from 'fflate';

import {messageOf} from '../../runtime/errors.js';
import {release} from './bytes.js';
import type {Bytes, RoomCheck} from './bytes.js';

/** The signature of a member's record in the zip's directory, and where the record has its fields. */
const RECORD = {signature: 0x02014b50, flags: 8, checksum: 16, header: 42, length: 46};
/** The header that comes right before a member's data. */
const HEADER = {signature: 0x04034b50, nameLength: 26, extraLength: 28, length: 30};
const STORED = 0;

export class Zip {
  private readonly members: UnzipFileInfo[] = [];
  private readonly view: DataView;

  constructor(
    private readonly bytes: Bytes,
    private readonly checkRoom: RoomCheck,
  ) {
    this.view = new DataView(bytes.buffer, 0, bytes.length);
    this.unzip((member) => {
      this.members.push(member);
      return false;
    });
  }

  get names(): string[] {
    return this.members.map(({name}) => name);
  }

  /** The result may be a view of the zip itself. */
  read(name: string): Uint8Array {
    const index = this.names.indexOf(name);
    const {compression, originalSize} = this.members[index];
    this.checkRoom(originalSize);
    const record = this.recordOf(index);
    if (this.view.getUint16(record + RECORD.flags, true) & 1) {
      throw new Error('the zip is protected by a password');
    }
    let place = 0;
    const data =
      (compression === STORED && this.storedData(record, originalSize)) ||
      this.unzip(() => place++ === index)[name];
    if (crc32(data) !== this.view.getInt32(record + RECORD.checksum, true)) {
      throw new Error(`the file is damaged: the checksum of its ${name} is wrong`);
    }
    return data;
  }

  /** Reads a member to the start of a buffer. This uses the zip up. */
  take(name: string): Bytes {
    const data = this.read(name);
    if (data.buffer !== this.bytes.buffer) {
      release(this.bytes);
      return data as Bytes;
    }
    this.bytes.copyWithin(0, data.byteOffset, data.byteOffset + data.length);
    return this.bytes.subarray(0, data.length);
  }

  private unzip(filter: (member: UnzipFileInfo) => boolean): Unzipped {
    try {
      return unzipSync(this.bytes, {filter});
    } catch (cause) {
      throw new Error(`the zip is damaged or cut short: ${messageOf(cause)}`, {cause});
    }
  }

  /** fflate tells neither a member's checksum nor its place. The records are the zip's last part. */
  private recordOf(index: number): number {
    let later = this.members.length - index;
    for (let at = this.bytes.length - RECORD.length; at >= 0; at--) {
      if (this.view.getUint32(at, true) === RECORD.signature && --later === 0) return at;
    }
    throw new Error("the zip is damaged: its directory lacks a member's record");
  }

  /** Keras does not compress, so its weights need no copy. Undefined leaves the member to fflate. */
  private storedData(record: number, size: number): Uint8Array | undefined {
    const {view} = this;
    const header = view.getUint32(record + RECORD.header, true);
    if (header > record || view.getUint32(header, true) !== HEADER.signature) return undefined;
    const nameLength = view.getUint16(header + HEADER.nameLength, true);
    const extraLength = view.getUint16(header + HEADER.extraLength, true);
    const start = header + HEADER.length + nameLength + extraLength;
    return this.bytes.subarray(start, start + size);
  }
}
