import type { EventEmitter } from "node:events";
import { importPeer } from "../bench/peers.js";

// The part of amqplib that this project uses. The package installs on demand, so its own types are not at hand.

export interface AmqpMessage {
  readonly content: Buffer;
  readonly fields: { readonly deliveryTag: number; readonly redelivered: boolean };
}

export interface AmqpChannel extends EventEmitter {
  assertQueue(queue: string, options: { durable: boolean }): Promise<{ messageCount: number }>;
  checkQueue(queue: string): Promise<{ messageCount: number }>;
  sendToQueue(queue: string, body: Buffer, options: { persistent: boolean }): boolean;
  waitForConfirms(): Promise<void>;
  prefetch(count: number): Promise<unknown>;
  consume(queue: string, onMessage: (message: AmqpMessage | null) => void): Promise<unknown>;
  get(queue: string): Promise<AmqpMessage | false>;
  ack(message: AmqpMessage, allUpTo?: boolean): void;
  nack(message: AmqpMessage, allUpTo?: boolean, requeue?: boolean): void;
  close(): Promise<void>;
}

export interface AmqpConnection extends EventEmitter {
  createConfirmChannel(): Promise<AmqpChannel>;
  close(): Promise<void>;
}

interface Amqplib {
  connect(url: string, socketOptions: { noDelay: boolean }): Promise<AmqpConnection>;
}

export async function connectAmqp(url: string): Promise<AmqpConnection> {
  const amqplib = await importPeer<Amqplib>("amqplib");
  // With Nagle's algorithm on, a lone publish waits tens of milliseconds for its confirm.
  return amqplib.connect(url, { noDelay: true });
}
