(** What it means to run a graph. A run that fails has no derivation. *)

From Coq Require Import Arith List.
From Lane Require Import Arithmetic Classes Kernels Graph.
Import ListNotations.

Section Runs.
  Context `{arithmetic}.

  (** The results that a kernel may give. *)
  Definition target := kernel -> operands -> column -> Prop.

  (** Each kernel may meet another schedule each time that it runs. One schedule for the whole run is a special case. *)
  Definition any_schedule : target := fun k input result => exists s, result = under s k input.

  Definition the_oracle : target := fun k input result => result = oracle k input.

  Definition carries := id -> column.

  (** The tick and the carries of each loop that is under way. *)
  Definition state := loop -> option (nat * carries).

  Definition outside_loops : state := fun _ => None.

  Definition enter (outer : state) (l : loop) (tick : nat) (now : carries) : state :=
    fun other => if other =? l then Some (tick, now) else outer other.

  Definition stops (test : column) : bool := negb (is_zero (hd zero test)).

  Variables (g : graph) (on : target).

  Inductive gives : state -> id -> column -> Prop :=
    | by_leaf st n value :
        node_at g n = Leaf value ->
        gives st n value
    | by_operation st n meaning arguments (values : id -> column) result :
        node_at g n = Operation meaning arguments ->
        (forall m, In m arguments -> gives st m (values m)) ->
        meaning (map values arguments) = Some result ->
        gives st n result
    | by_reduction st n k x key count xs ks result :
        node_at g n = Reduction k x key count ->
        gives st x xs ->
        gives st key ks ->
        on k {| elements := xs; keys := ks; groups := count |} result ->
        gives st n result
    | by_demand st n demanded operand value :
        node_at g n = Demand demanded operand ->
        gives st operand value ->
        gives st n value
    | by_tick st n l tick now :
        node_at g n = Tick l ->
        st l = Some (tick, now) ->
        gives st n [of_tick tick]
    | by_carry st n l seed step tick now :
        node_at g n = Recurrence l seed step ->
        st l = Some (tick, now) ->
        gives st n (now n)
    | by_loop st n l seed step first final :
        node_at g n = Recurrence l seed step ->
        st l = None ->
        (forall m seed step, node_at g m = Recurrence l seed step -> gives st seed (first m)) ->
        ends st l 0 first final ->
        gives st n (final n)

  (** From this tick and these carries, the loop ends with the last ones. *)
  with ends : state -> loop -> nat -> carries -> carries -> Prop :=
    | by_times st l now :
        ends st l (times g l) now now
    | by_step st l tick now next test final :
        tick < times g l ->
        (forall m seed step, node_at g m = Recurrence l seed step -> gives (enter st l tick now) step (next m)) ->
        gives (enter st l tick next) (until g l) test ->
        (stops test = true -> final = next) ->
        (stops test = false -> ends st l (S tick) next final) ->
        ends st l tick now final.

  Scheme gives_mutual := Minimality for gives Sort Prop
  with ends_mutual := Minimality for ends Sort Prop.
End Runs.
