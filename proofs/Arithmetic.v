(** All that the model knows about numbers. *)

Class arithmetic := {
  number : Type;
  zero : number;
  (** It obeys no law at all. *)
  add : number -> number -> number;
  of_tick : nat -> number;
  is_zero : number -> bool;
  is_key : nat -> number -> bool;

  (** The accumulator of [fsum] and [isum]. It never rounds, so its addition alone is associative. *)
  true_sum : Type;
  nothing : true_sum;
  unrounded : number -> true_sum;
  merge : true_sum -> true_sum -> true_sum;
  round : true_sum -> number;
  merge_nothing : forall a, merge nothing a = a;
  merge_associative : forall a b c, merge a (merge b c) = merge (merge a b) c;
}.

Notation column := (list number).
