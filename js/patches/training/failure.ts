// tfjs's training loops free their tensors only at the end of an epoch, so an error that passed
// through them would leak. It is held back instead, until the loop has stopped.

/** The first error of a run. After it, every attempt is skipped. */
export class Failure {
  private held: {error: unknown} | undefined;

  constructor(private readonly onError: () => void) {}

  get happened(): boolean {
    return this.held !== undefined;
  }

  /** The result of `action`, or `otherwise` if that or an earlier one has failed. */
  attempt<T>(action: () => T, otherwise: T): T {
    try {
      if (!this.held) return action();
    } catch (error) {
      this.hold(error);
    }
    return otherwise;
  }

  async attemptAsync<T>(action: () => T | Promise<T>, otherwise: T): Promise<T> {
    try {
      if (!this.held) return await action();
    } catch (error) {
      this.hold(error);
    }
    return otherwise;
  }

  rethrow(): void {
    if (this.held) throw this.held.error;
  }

  private hold(error: unknown): void {
    this.held ??= {error};
    this.onError();
  }
}
