export const some = (count, one, many = `${one}s`) => `${count} ${String(count) === "1" ? one : many}`;
