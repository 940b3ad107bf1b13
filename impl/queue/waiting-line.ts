/** A node of the list, which `leave` can remove from any position. */
export interface Place<T> {
  readonly value: T;
  previous: Place<T> | undefined;
  next: Place<T> | undefined;
}

/** A FIFO linked list. Not a `Set`, whose first entry takes longer to find with each deletion. */
export class WaitingLine<T> {
  private head: Place<T> | undefined;
  private tail: Place<T> | undefined;

  get first(): T | undefined {
    return this.head?.value;
  }

  join(value: T): Place<T> {
    return this.link({ value, previous: this.tail, next: undefined });
  }

  joinAtFront(value: T): Place<T> {
    return this.link({ value, previous: undefined, next: this.head });
  }

  leave(place: Place<T>): void {
    const { previous, next } = place;
    if (previous === undefined) this.head = next;
    else previous.next = next;
    if (next === undefined) this.tail = previous;
    else next.previous = previous;
    place.previous = undefined;
    place.next = undefined;
  }

  takeFirst(): T | undefined {
    const { head } = this;
    if (head !== undefined) this.leave(head);
    return head?.value;
  }

  private link(place: Place<T>): Place<T> {
    if (place.previous === undefined) this.head = place;
    else place.previous.next = place;
    if (place.next === undefined) this.tail = place;
    else place.next.previous = place;
    return place;
  }
}
